/* Holds results against references. */
#include "harness.h"

#include <float.h>
#include <string.h>

/* Reads the bits through a volatile, because a compiler that assumes finite math folds isfinite() to true. */
static int is_finite(double value) {
    const uint64_t exponent = UINT64_C(0x7ff) << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const volatile uint64_t seen = bits;
    return (seen & exponent) != exponent;
}

Sum row_times(const Csr *a, Index i, const double *x) {
    Sum sum = {0, 0, 0};
    for (Index k = a->start[i + 1]; k-- > a->start[i];)
        add_term(&sum, a->value[k] * x[a->column[k]]);
    return sum;
}

/* A sum of n terms, in any order, errs by at most about n eps/2 times the sum of their sizes, and so may the reference.
 * The bound is a few times that, and allows for subnormal terms being flushed to zero. */
void expect_close(const char *what, Index i, double got, Sum want) {
    if (!is_finite(want.size))
        fail("%s %lld cannot be checked: the matrix's values overflow", what, (long long)i);
    const double tolerance = 4 * ((double)want.terms + 2) * (DBL_EPSILON * want.size + DBL_MIN);
    if (!is_finite(got) || fabs(got - want.value) > tolerance)
        fail("wrong answer: %s %lld is %.17g, but should be %.17g", what, (long long)i, got, want.value);
}

void expect_equal(const char *what, Index i, Index got, Index want) {
    if (got != want)
        fail("wrong answer: %s %lld is %lld, but should be %lld", what, (long long)i, (long long)got, (long long)want);
}

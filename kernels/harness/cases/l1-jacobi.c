#include "../harness.h"

#include <string.h>

/* AMG sweeps with a weight of 1. The check takes another, so that the weight is checked too. */
static const double TIMED_WEIGHT = 1, CHECKED_WEIGHT = 0.75;

static Csr a;
static double *norm, *f, *old, *u;

void case_prepare(Source source) {
    a = load_matrix(source, EQUAL_ROWS);
    convert(&a, EQUAL_ROWS);
    f = seeded_by_row(&a, EQUAL_ROWS, 1);
    u = seeded_by_row(&a, EQUAL_ROWS, 2);
    old = allocate_by_row(&a, EQUAL_ROWS, sizeof(double));
    norm = allocate_by_row(&a, EQUAL_ROWS, sizeof(double));
#pragma omp parallel for
    for (Index i = 0; i < a.rows; i++)
        for (Index k = a.start[i]; k < a.start[i + 1]; k++)
            norm[i] += copysign(a.value[k], a.value[a.start[i]]);
}

void case_call(void) {
    l1_jacobi(&a, norm, f, TIMED_WEIGHT, old, u);
}

/* The timed sweeps may have converged, so that doing nothing would pass, or diverged. One more starts afresh. */
void case_check(void) {
    const double *before = seeded_by_row(&a, EQUAL_ROWS, 3);
    memcpy(u, before, (size_t)a.rows * sizeof(double));
    l1_jacobi(&a, norm, f, CHECKED_WEIGHT, unwritten(old, a.rows), u);
#pragma omp parallel for
    for (Index i = 0; i < a.rows; i++) {
        const double step = CHECKED_WEIGHT / norm[i];
        const Sum product = row_times(&a, i, before);
        Sum want = {-step * product.value, fabs(step) * product.size, product.terms};
        add_term(&want, step * f[i]);
        add_term(&want, before[i]);
        expect_close("element", i, u[i], want);
    }
}

Work case_work(void) {
    return l1_jacobi_work(&a);
}

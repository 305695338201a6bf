#include "../harness.h"

static Csr a;
static double *x, *b, *y;

void case_prepare(Source source) {
    a = load_matrix(source, EQUAL_ENTRIES);
    convert(&a, EQUAL_ENTRIES);
    x = seeded_by_column(&a, EQUAL_ENTRIES, 1);
    b = seeded_by_row(&a, EQUAL_ENTRIES, 2);
    y = unwritten(allocate_by_row(&a, EQUAL_ENTRIES, sizeof(double)), a.rows);
}

void case_call(void) {
    residual(&a, x, b, y);
}

void case_check(void) {
#pragma omp parallel for
    for (Index i = 0; i < a.rows; i++) {
        Sum want = row_times(&a, i, x);
        want.value = -want.value;
        add_term(&want, b[i]);
        expect_close("element", i, y[i], want);
    }
}

Work case_work(void) {
    return residual_work(&a);
}

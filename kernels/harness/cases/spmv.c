#include "../harness.h"

static Csr a;
static double *x, *y;

void case_prepare(Source source) {
    a = load_matrix(source, EQUAL_ENTRIES);
    convert(&a, EQUAL_ENTRIES);
    x = seeded_by_column(&a, EQUAL_ENTRIES, 1);
    y = unwritten(allocate_by_row(&a, EQUAL_ENTRIES, sizeof(double)), a.rows);
}

void case_call(void) {
    spmv(&a, x, y);
}

void case_check(void) {
#pragma omp parallel for
    for (Index i = 0; i < a.rows; i++)
        expect_close("element", i, y[i], row_times(&a, i, x));
}

Work case_work(void) {
    return spmv_work(&a);
}

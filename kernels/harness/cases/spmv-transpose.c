#include "../harness.h"

static Csr p;
static double *x, *partial, *y;

/* A matrix from a file is P itself. */
void case_prepare(Source source) {
    const Csr a = load_matrix(source, EQUAL_ROWS);
    p = source.file ? a : interpolation(&a);
    x = seeded_by_row(&p, EQUAL_ROWS, 1);
    partial = allocate_for_each_thread(p.columns, sizeof(double));
    y = unwritten(allocate_blocks(p.columns, sizeof(double)), p.columns);
}

void case_call(void) {
    spmv_transpose(&p, x, partial, y);
}

void case_check(void) {
    Sum *want = allocate((size_t)p.columns, sizeof(Sum));
    for (Index i = 0; i < p.rows; i++)
        for (Index k = p.start[i]; k < p.start[i + 1]; k++)
            add_term(&want[p.column[k]], p.value[k] * x[i]);
    for (Index j = 0; j < p.columns; j++)
        expect_close("element", j, y[j], want[j]);
}

Work case_work(void) {
    return spmv_transpose_work(&p, omp_get_max_threads());
}

/* y = A x */
#include "kernels.h"

void spmv(const Csr *a, const double *restrict x, double *restrict y) {
#pragma omp parallel firstprivate(x, y)
    {
        const Index *start = a->start, *column = a->column;
        const double *value = a->value;
        const Range rows = own_rows(a, EQUAL_ENTRIES);
        for (Index i = rows.begin; i < rows.end; i++) {
            double sum = 0;
            for (Index k = start[i]; k < start[i + 1]; k++)
                sum += value[k] * x[column[k]];
            y[i] = sum;
        }
    }
}

/* 2 flops an entry. The matrix, x and y pass once. */
Work spmv_work(const Csr *a) {
    return (Work){2 * entries(a), csr_bytes(a) + 8.0 * a->columns + 8.0 * a->rows, csr_bytes(a)};
}

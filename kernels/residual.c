/* y = b - A x */
#include "kernels.h"

void residual(const Csr *a, const double *restrict x, const double *restrict b, double *restrict y) {
#pragma omp parallel firstprivate(x, b, y)
    {
        const Index *start = a->start, *column = a->column;
        const double *value = a->value;
        const Range rows = own_rows(a, EQUAL_ENTRIES);
        for (Index i = rows.begin; i < rows.end; i++) {
            double rest = b[i];
            for (Index k = start[i]; k < start[i + 1]; k++)
                rest -= value[k] * x[column[k]];
            y[i] = rest;
        }
    }
}

/* 2 flops an entry. The matrix, x, b and y pass once. */
Work residual_work(const Csr *a) {
    return (Work){2 * entries(a), csr_bytes(a) + 8.0 * a->columns + 16.0 * a->rows, csr_bytes(a)};
}

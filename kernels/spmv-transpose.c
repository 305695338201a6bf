/* y = P^T x without storing P^T: each thread scatters into a vector of its own, and these are summed. */
#include "kernels.h"

void spmv_transpose(const Csr *p, const double *restrict x, double *restrict partial, double *restrict y) {
#pragma omp parallel firstprivate(x, partial, y)
    {
        const Index *start = p->start, *column = p->column;
        const double *value = p->value;
        const size_t length = (size_t)p->columns, threads = (size_t)omp_get_num_threads();
        double *own = partial + length * (size_t)omp_get_thread_num();
        for (size_t j = 0; j < length; j++)
            own[j] = 0;

        const Range rows = own_rows(p, EQUAL_ROWS);
        for (Index i = rows.begin; i < rows.end; i++) {
            for (Index k = start[i]; k < start[i + 1]; k++)
                own[column[k]] += value[k] * x[i];
        }
#pragma omp barrier

        const Range columns = own_block(p->columns);
        for (Index j = columns.begin; j < columns.end; j++) {
            double sum = 0;
            for (size_t t = 0; t < threads; t++)
                sum += partial[t * length + (size_t)j];
            y[j] = sum;
        }
    }
}

/* 2 flops an entry, and 1 a column and thread. The private vectors are cleared and summed in full, and are updated
 * about once between them. */
Work spmv_transpose_work(const Csr *p, int threads) {
    const double partials = (double)threads * p->columns;
    return (Work){2 * entries(p) + partials, csr_bytes(p) + 8.0 * p->rows + 16 * partials + 24.0 * p->columns,
                  csr_bytes(p)};
}

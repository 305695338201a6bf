/* norm_i = sum_j |a_ij| */
#include "kernels.h"

#include <math.h>

void l1_norms(const Csr *a, double *restrict norm) {
#pragma omp parallel firstprivate(norm)
    {
        const Index *start = a->start;
        const double *value = a->value;
        const Range rows = own_rows(a, EQUAL_ROWS);
        for (Index i = rows.begin; i < rows.end; i++) {
            double sum = 0;
            for (Index k = start[i]; k < start[i + 1]; k++)
                sum += fabs(value[k]);
            norm[i] = sum;
        }
    }
}

/* 1 flop an entry. The values, the row starts and the norms pass once; the columns are not read. */
Work l1_norms_work(const Csr *a) {
    const double matrix = 8 * entries(a) + INDEX_BYTES * a->rows;
    return (Work){entries(a), matrix + 8.0 * a->rows, matrix};
}

/* y = b - A x */
#include "product.h"

void residual(const Csr *a, const double *restrict x, const double *restrict b, double *restrict y) {
    (void)a;
#pragma omp parallel
    {
        Part cursor = parts[omp_get_thread_num()];
        _Alignas(64) double sums[WINDOW + 1];
        for (Index first = cursor.rows.begin; first < cursor.rows.end; first += WINDOW) {
            const Index count = next_window(&cursor, first, x, sums);
#pragma omp simd
            for (Index i = 0; i < count; i++)
                y[first + i] = b[first + i] - sums[i];
        }
    }
}

/* The zeros that fill a slot are no work, so the flops are those of the reference. */
Work residual_work(const Csr *a) {
    return (Work){2 * entries(a), packed_bytes(parts) + 8.0 * a->columns + 16.0 * a->rows, packed_bytes(parts)};
}

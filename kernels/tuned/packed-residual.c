/* y = b - A x */
#include "product.h"

void convert_for_tuned(const Csr *a, Split split) {
    convert_with(a, split, ALL_HABITS & ~BYPASSING);
}

void residual(const Csr *a, const double *restrict x, const double *restrict b, double *restrict y) {
    (void)a;
#pragma omp parallel
    {
        Part cursor = parts[omp_get_thread_num()];
        for (Index first = cursor.rows.begin, count; first < cursor.rows.end; first += count) {
            count = next_window(&cursor, first, x);
#pragma omp simd
            for (Index i = 0; i < count; i++)
                y[first + i] = b[first + i] - cursor.sums[i];
        }
    }
}

/* The zeros that fill a slot are no work, so the flops are those of the reference. */
Work residual_work(const Csr *a) {
    return (Work){2 * entries(a), packed_bytes(parts) + 8.0 * a->columns + 16.0 * a->rows, packed_bytes(parts)};
}

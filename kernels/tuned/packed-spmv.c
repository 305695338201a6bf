/* y = A x */
#include "product.h"

void convert_for_tuned(const Csr *a, Split split) {
    convert_with(a, split, ALL_HABITS);
}

void spmv(const Csr *a, const double *restrict x, double *restrict y) {
    (void)a;
#pragma omp parallel
    multiply(&parts[omp_get_thread_num()], x, y);
}

/* The zeros that fill a slot are no work, so the flops are those of the reference. */
Work spmv_work(const Csr *a) {
    return (Work){2 * entries(a), packed_bytes(parts) + 8.0 * a->columns + 8.0 * a->rows, packed_bytes(parts)};
}

/* One sweep u_i += omega (f_i - sum_j a_ij old_j) / norm_i, where old is a copy of u. */
#include "product.h"

void convert_for_tuned(const Csr *a, Split split) {
    convert_with(a, split, ALL_HABITS & ~BYPASSING);
}

void l1_jacobi(const Csr *a, const double *restrict norm, const double *restrict f, double omega,
               double *restrict old, double *restrict u) {
    (void)a;
#pragma omp parallel
    {
        Part cursor = parts[omp_get_thread_num()];
        for (Index i = cursor.rows.begin; i < cursor.rows.end; i++)
            old[i] = u[i];
#pragma omp barrier
        for (Index first = cursor.rows.begin, count; first < cursor.rows.end; first += count) {
            count = next_window(&cursor, first, old);
#pragma omp simd
            for (Index i = 0; i < count; i++)
                u[first + i] += omega * (f[first + i] - cursor.sums[i]) / norm[first + i];
        }
    }
}

/* The zeros that fill a slot are no work, so the flops are those of the reference. */
Work l1_jacobi_work(const Csr *a) {
    return (Work){2 * entries(a) + 3.0 * a->rows, packed_bytes(parts) + 56.0 * a->rows, packed_bytes(parts)};
}

/* One sweep u_i += omega (f_i - sum_j a_ij old_j) / norm_i, where old is a copy of u. */
#include "kernels.h"

void l1_jacobi(const Csr *a, const double *restrict norm, const double *restrict f, double omega,
               double *restrict old, double *restrict u) {
#pragma omp parallel firstprivate(norm, f, omega, old, u)
    {
        const Index *start = a->start, *column = a->column;
        const double *value = a->value;
        const Range rows = own_rows(a, EQUAL_ROWS);
        for (Index i = rows.begin; i < rows.end; i++)
            old[i] = u[i];
#pragma omp barrier
        for (Index i = rows.begin; i < rows.end; i++) {
            double rest = f[i];
            for (Index k = start[i]; k < start[i + 1]; k++)
                rest -= value[k] * old[column[k]];
            u[i] += omega * rest / norm[i];
        }
    }
}

/* 2 flops an entry and 3 a row. Per row, the copy moves 16 bytes; old, f, norm and u (both ways) move 40. */
Work l1_jacobi_work(const Csr *a) {
    return (Work){2 * entries(a) + 3.0 * a->rows, csr_bytes(a) + 56.0 * a->rows, csr_bytes(a)};
}

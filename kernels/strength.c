/* The strong connections: j is in S_i if a_ij < threshold * min(0, min_k a_ik), over the entries beside the diagonal.
 * A negative diagonal reverses the signs. One pass marks the entries, and a second packs them. */
#include "kernels.h"

void strength(const Csr *a, double threshold, Index *restrict kept, Index *totals, const Csr *s) {
#pragma omp parallel firstprivate(threshold, kept)
    {
        const Index *start = a->start, *column = a->column;
        const double *value = a->value;
        Index *s_start = s->start, *s_column = s->column;
        const Range rows = own_rows(a, EQUAL_ROWS);
        Index count = 0;
        for (Index i = rows.begin; i < rows.end; i++) {
            const Index diagonal = start[i], end = start[i + 1];
            const double sign = value[diagonal] < 0 ? -1 : 1;
            double least = 0;
            for (Index k = diagonal + 1; k < end; k++)
                least = sign * value[k] < least ? sign * value[k] : least;

            const double limit = threshold * least;
            kept[diagonal] = -1;
            for (Index k = diagonal + 1; k < end; k++) {
                if (sign * value[k] < limit) {
                    kept[k] = column[k];
                    count++;
                } else {
                    kept[k] = -1;
                }
            }
            s_start[i + 1] = count;
        }
        join_blocks(s_start, rows, totals);

        Index next = s_start[rows.begin];
        for (Index i = rows.begin; i < rows.end; i++) {
            for (Index k = start[i]; k < start[i + 1]; k++) {
                if (kept[k] >= 0)
                    s_column[next++] = kept[k];
            }
        }
    }
}

/* Comparisons, which count as no flops. A is read, the marks are written and read, and S is written. */
Work strength_work(const Csr *a, const Csr *s) {
    return (Work){0, csr_bytes(a) + INDEX_BYTES * entries(a) + pattern_bytes(a) + pattern_bytes(s), csr_bytes(a)};
}

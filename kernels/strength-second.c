/* For each coarse point i, the other coarse points k with k in S_j and j in S_i: one pass counts, a second stores. */
#include "kernels.h"

static Index *cleared_marker(Index *markers, Index length) {
    Index *marker = markers + (size_t)length * (size_t)omp_get_thread_num();
    for (Index c = 0; c < length; c++)
        marker[c] = -1;
    return marker;
}

void strength_second_count(const Csr *s, const Coarse *coarse, Index *markers, Index *totals, Index *restrict start) {
#pragma omp parallel firstprivate(start)
    {
        const Index *s_start = s->start, *s_column = s->column, *point = coarse->point, *number = coarse->number;
        Index *last_row = cleared_marker(markers, coarse->count);
        const Range rows = own_block(coarse->count);
        Index count = 0;
        for (Index c = rows.begin; c < rows.end; c++) {
            const Index i = point[c];
            for (Index ij = s_start[i]; ij < s_start[i + 1]; ij++) {
                const Index j = s_column[ij];
                for (Index jk = s_start[j]; jk < s_start[j + 1]; jk++) {
                    const Index reached = number[s_column[jk]];
                    if (reached >= 0 && reached != c && last_row[reached] != c) {
                        last_row[reached] = c;
                        count++;
                    }
                }
            }
            start[c + 1] = count;
        }
        join_blocks(start, rows, totals);
    }
}

void strength_second_fill(const Csr *s, const Coarse *coarse, Index *markers, const Csr *second) {
#pragma omp parallel
    {
        const Index *s_start = s->start, *s_column = s->column, *point = coarse->point, *number = coarse->number;
        Index *column = second->column, *last_row = cleared_marker(markers, coarse->count);
        const Range rows = own_block(coarse->count);
        Index next = second->start[rows.begin];
        for (Index c = rows.begin; c < rows.end; c++) {
            const Index i = point[c];
            for (Index ij = s_start[i]; ij < s_start[i + 1]; ij++) {
                const Index j = s_column[ij];
                for (Index jk = s_start[j]; jk < s_start[j + 1]; jk++) {
                    const Index reached = number[s_column[jk]];
                    if (reached >= 0 && reached != c && last_row[reached] != c) {
                        last_row[reached] = c;
                        column[next++] = reached;
                    }
                }
            }
        }
    }
}

/* No flops. Each pass reads an index for each visited edge and clears the markers; the result is written. */
Work strength_second_work(const Csr *s, const Coarse *coarse, const Csr *second, int threads) {
    int64_t edges = 0;
#pragma omp parallel for reduction(+ : edges)
    for (Index c = 0; c < coarse->count; c++) {
        const Index i = coarse->point[c];
        for (Index ij = s->start[i]; ij < s->start[i + 1]; ij++)
            edges += 1 + s->start[s->column[ij] + 1] - s->start[s->column[ij]];
    }
    const double pass = INDEX_BYTES * ((double)edges + (double)threads * coarse->count);
    return (Work){0, 2 * pass + pattern_bytes(second), pattern_bytes(s)};
}

/* Q = A P, row by row (Gustavson): one pass counts each row's entries, and a second computes them. */
#include "kernels.h"

static Index *cleared_marker(Index *markers, Index length) {
    Index *marker = markers + (size_t)length * (size_t)omp_get_thread_num();
    for (Index j = 0; j < length; j++)
        marker[j] = -1;
    return marker;
}

void spgemm_count(const Csr *a, const Csr *p, Index *markers, Index *totals, Index *restrict start) {
#pragma omp parallel firstprivate(start)
    {
        const Index *a_start = a->start, *a_column = a->column, *p_start = p->start, *p_column = p->column;
        Index *last_row = cleared_marker(markers, p->columns);
        const Range rows = own_rows(a, EQUAL_ROWS);
        Index count = 0;
        for (Index i = rows.begin; i < rows.end; i++) {
            for (Index ak = a_start[i]; ak < a_start[i + 1]; ak++) {
                const Index k = a_column[ak];
                for (Index pj = p_start[k]; pj < p_start[k + 1]; pj++) {
                    const Index j = p_column[pj];
                    if (last_row[j] != i) {
                        last_row[j] = i;
                        count++;
                    }
                }
            }
            start[i + 1] = count;
        }
        join_blocks(start, rows, totals);
    }
}

void spgemm_fill(const Csr *a, const Csr *p, Index *markers, const Csr *q) {
#pragma omp parallel
    {
        const Index *a_start = a->start, *a_column = a->column, *p_start = p->start, *p_column = p->column;
        const double *a_value = a->value, *p_value = p->value;
        Index *q_column = q->column, *place = cleared_marker(markers, p->columns);
        double *q_value = q->value;
        const Range rows = own_rows(a, EQUAL_ROWS);
        Index next = q->start[rows.begin];
        for (Index i = rows.begin; i < rows.end; i++) {
            const Index first = next;
            for (Index ak = a_start[i]; ak < a_start[i + 1]; ak++) {
                const Index k = a_column[ak];
                const double factor = a_value[ak];
                for (Index pj = p_start[k]; pj < p_start[k + 1]; pj++) {
                    const Index j = p_column[pj];
                    if (place[j] < first) {
                        place[j] = next;
                        q_column[next] = j;
                        q_value[next++] = factor * p_value[pj];
                    } else {
                        q_value[place[j]] += factor * p_value[pj];
                    }
                }
            }
        }
    }
}

/* 2 flops a term, but 1 for an entry's first. Counting reads both patterns and filling both matrices; Q is written,
 * and the markers are cleared twice. */
Work spgemm_work(const Csr *a, const Csr *p, const Csr *q, int threads) {
    int64_t terms = 0;
#pragma omp parallel for reduction(+ : terms)
    for (Index ak = 0; ak < a->start[a->rows]; ak++)
        terms += p->start[a->column[ak] + 1] - p->start[a->column[ak]];
    const double inputs = csr_bytes(a) + csr_bytes(p), markers = INDEX_BYTES * threads * p->columns;
    return (Work){2.0 * (double)terms - entries(q),
                  pattern_bytes(a) + pattern_bytes(p) + inputs + csr_bytes(q) + 2 * markers, inputs};
}

/* PMIS coarsening (De Sterck, Yang and Heys, 2006). A point's measure is the number of points that depend on it, plus
 * a random fraction. In each round the undecided points that outweigh their undecided neighbours become coarse, and
 * those that depend on a coarse point become fine. live[i] is the measure while i is undecided, and then 0. */
#include "kernels.h"

/* Of two connected candidates, drops the one of smaller measure. */
static void contest(const Index *start, const Index *column, const double *live, Index i, Index *is_coarse) {
    for (Index k = start[i]; k < start[i + 1]; k++) {
        const Index j = column[k];
        if (live[j] > 0) {
            if (live[i] > live[j]) {
#pragma omp atomic write
                is_coarse[j] = 0;
            } else if (live[j] > live[i]) {
#pragma omp atomic write
                is_coarse[i] = 0;
            }
        }
    }
}

/* Reads the whole row, so that the traffic is an index an edge. */
static int depends_on_coarse(const Index *start, const Index *column, const Index *is_coarse, Index i) {
    int depends = 0;
    for (Index k = start[i]; k < start[i + 1]; k++) {
        if (is_coarse[column[k]] > 0)
            depends = 1;
    }
    return depends;
}

Visits pmis(const Csr *s, const double *restrict measure, double *restrict live, Index *restrict undecided,
            Index *restrict is_coarse) {
    int64_t visited_rows = 0, visited_edges = 0, left[2] = {0, 0};
#pragma omp parallel firstprivate(measure, live, undecided, is_coarse) reduction(+ : visited_rows, visited_edges)
    {
        const Index *start = s->start, *column = s->column;
        const Range rows = own_rows(s, EQUAL_ROWS);
        Index *own = undecided + rows.begin, count = 0;
        /* A point that depends on none, or on which none depends, is fine from the start. */
        for (Index i = rows.begin; i < rows.end; i++) {
            is_coarse[i] = measure[i] >= 1 && start[i] < start[i + 1];
            live[i] = is_coarse[i] ? measure[i] : 0;
            if (is_coarse[i])
                own[count++] = i;
        }
        /* Two counters take turns, so that one is cleared while slower threads still read the other. */
        for (int turn = 0;; turn = !turn) {
#pragma omp atomic
            left[turn] += count;
#pragma omp barrier
            if (left[turn] == 0)
                break;
#pragma omp master
            left[!turn] = 0;
            visited_rows += count;
            for (Index n = 0; n < count; n++) {
                visited_edges += start[own[n] + 1] - start[own[n]];
                contest(start, column, live, own[n], is_coarse);
            }
#pragma omp barrier
            Index kept = 0;
            for (Index n = 0; n < count; n++) {
                const Index i = own[n];
                visited_edges += is_coarse[i] ? 0 : start[i + 1] - start[i];
                if (is_coarse[i] || depends_on_coarse(start, column, is_coarse, i))
                    live[i] = 0;
                else
                    own[kept++] = i;
            }
            count = kept;
#pragma omp barrier
            for (Index n = 0; n < count; n++)
                is_coarse[own[n]] = 1;
        }
    }
    return (Visits){(double)visited_rows, (double)visited_edges};
}

/* No flops. An index for each visited edge; five vectors at the start; and in each round two passes over an undecided
 * point's place in the list, row start, state and measure. */
Work pmis_work(const Csr *s, Visits visits) {
    const double at_start = (16 + 3 * INDEX_BYTES) * s->rows, in_rounds = 2 * (8 + 3 * INDEX_BYTES) * visits.rows;
    return (Work){0, INDEX_BYTES * visits.edges + at_start + in_rounds, pattern_bytes(s)};
}

/* Compressed sparse rows, and how threads share them. */
#ifndef CSR_H
#define CSR_H

#include <omp.h>
#include <stddef.h>
#include <stdint.h>

#if INDEX_BITS == 32
typedef int32_t Index;
#elif INDEX_BITS == 64
typedef int64_t Index;
#else
#error "define INDEX_BITS as 32 or 64"
#endif

/* Row i holds the entries start[i] .. start[i + 1] - 1, its diagonal first. A pattern has no values. */
typedef struct {
    Index rows, columns;
    Index *start, *column;
    double *value;
} Csr;

typedef struct {
    Index begin, end;
} Range;

typedef enum { EQUAL_ROWS, EQUAL_ENTRIES } Split;

static inline Index share(Index total, int part, int parts) {
    return (Index)((int64_t)total * part / parts);
}

/* The calling thread's part of 0 .. count - 1. */
static inline Range own_block(Index count) {
    const int thread = omp_get_thread_num(), threads = omp_get_num_threads();
    return (Range){share(count, thread, threads), share(count, thread + 1, threads)};
}

static inline Index first_row_from(const Csr *a, Index entry) {
    Index low = 0, high = a->rows;
    while (low < high) {
        const Index middle = low + (high - low) / 2;
        if (a->start[middle] < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The calling thread's rows. */
static inline Range own_rows(const Csr *a, Split split) {
    if (split == EQUAL_ROWS)
        return own_block(a->rows);
    const Range entries = own_block(a->start[a->rows]);
    const int is_last = omp_get_thread_num() == omp_get_num_threads() - 1;
    return (Range){first_row_from(a, entries.begin), is_last ? a->rows : first_row_from(a, entries.end)};
}

/* Called by every thread, once start[i + 1] counts the entries from its own first row through row i.
 * Adds the entries of the threads before it. `totals` has a place for each thread. */
static inline void join_blocks(Index *start, Range rows, Index *totals) {
    const int thread = omp_get_thread_num();
    totals[thread] = rows.begin < rows.end ? start[rows.end] : 0;
    if (thread == 0)
        start[0] = 0;
#pragma omp barrier
    Index before = 0;
    for (int t = 0; t < thread; t++)
        before += totals[t];
    for (Index i = rows.begin; i < rows.end; i++)
        start[i + 1] += before;
#pragma omp barrier
}

#endif

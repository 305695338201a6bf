/* The product of a packed matrix and a vector, window by window. Each tuned kernel includes this once. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include "lanes.h"
#include "packed.h"

static const Part *parts;

void convert_for_tuned(const Csr *a, Split split) {
    parts = pack(a, split);
}

/* The hardware stops at the end of each page. Asking 1 KiB ahead pays on Intel's cores, and costs time on AMD's. */
static inline void prefetch_beyond(const void *place) {
#if defined(__AVX512F__) && !defined(__SSE4A__)
    __builtin_prefetch((const void *)((uintptr_t)place + 1024));
#else
    (void)place;
#endif
}

static inline Lanes next_values(Part *cursor, int stream) {
    prefetch_beyond(cursor->value[stream]);
    cursor->value[stream] += LANES;
    return load(cursor->value[stream] - LANES);
}

static inline Lanes next_diagonal(Part *cursor, const double *x) {
    prefetch_beyond(x + *cursor->diagonal);
    return load(x + *cursor->diagonal++);
}

/* Two sums, because one would wait for its own last addition. */
static inline Lanes along_diagonals(Part *cursor, const double *x) {
    _Static_assert(STREAMS == 4, "the loop is unrolled for four streams");
    prefetch_beyond(cursor->diagonal);
    prefetch_beyond(cursor->diagonal + 16);
    int32_t slots = *cursor->diagonal++;
    Lanes even = zeros(), odd = zeros();
    for (; slots >= STREAMS; slots -= STREAMS) {
        even = add_product(even, next_values(cursor, 0), next_diagonal(cursor, x));
        odd = add_product(odd, next_values(cursor, 1), next_diagonal(cursor, x));
        even = add_product(even, next_values(cursor, 2), next_diagonal(cursor, x));
        odd = add_product(odd, next_values(cursor, 3), next_diagonal(cursor, x));
    }
    if (slots > 0)
        even = add_product(even, next_values(cursor, 0), next_diagonal(cursor, x));
    if (slots > 1)
        odd = add_product(odd, next_values(cursor, 1), next_diagonal(cursor, x));
    if (slots > 2)
        even = add_product(even, next_values(cursor, 2), next_diagonal(cursor, x));
    return add(even, odd);
}

static inline Lanes along_bundle(Part *cursor, const Bundle *bundle, const double *x) {
    Lanes sum = zeros();
    if (bundle->is_wide)
        for (int slot = 0; slot < bundle->slots; slot++, cursor->wide += LANES)
            sum = add_product(sum, next_values(cursor, 0), GATHER(x, cursor->wide));
    else
        for (int slot = 0; slot < bundle->slots; slot++, cursor->narrow += LANES)
            sum = add_product(sum, next_values(cursor, 0), GATHER(x, cursor->narrow));
    return sum;
}

/* Fills `sums` for the rows from `first` on, and returns how many those are. `sums` has WINDOW + 1 places. */
static inline Index next_window(Part *cursor, Index first, const double *restrict x, double *restrict sums) {
    const Index count = cursor->rows.end - first < WINDOW ? cursor->rows.end - first : WINDOW;
    for (Index row = 0; row < count; row += LANES)
        store(sums + row, along_diagonals(cursor, x + first + row));
    sums[WINDOW] = 0;
    for (uint32_t left = *cursor->bundle_count++; left > 0; left--) {
        const Bundle *bundle = cursor->bundle++;
        double lanes[LANES];
        store(lanes, along_bundle(cursor, bundle, x + bundle->base));
        for (int lane = 0; lane < LANES; lane++)
            sums[bundle->row[lane]] += lanes[lane];
    }
    return count;
}

#endif

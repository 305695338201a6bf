/* The product of a packed matrix and a vector, window by window. Each tuned kernel includes this once. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include "lanes.h"
#include "packed.h"

#include <string.h>

/* `habits` is a constant in each copy of these, so the loops do not test it. */
#define COPIED static inline __attribute__((always_inline))

static const Part *parts;

/* In bytes. The hardware's own prefetching stops at the end of each page. */
enum { PAGE = 4096, AHEAD = 1024, AHEAD_IN_ONE_STREAM = 6144, PAGES_AHEAD = 8 * PAGE };

COPIED void prefetch_beyond(const void *place, int habits) {
    if (habits & PREFETCHING)
        __builtin_prefetch((const void *)((uintptr_t)place + (habits & NEARBY ? AHEAD / 2 : AHEAD)));
}

/* One line of a page to come, so that its address is translated by the time that the stream gets there. */
COPIED void prefetch_page(const Part *cursor, int habits) {
    if (habits & ONE_STREAM)
        __builtin_prefetch((const void *)(((uintptr_t)cursor->value[0] + PAGES_AHEAD) / PAGE * PAGE), 0, 2);
}

COPIED Lanes next_values(Part *cursor, int turn, int habits) {
    const int stream = habits & ONE_STREAM ? 0 : turn;
    const double *values = cursor->value[stream];
    if (habits & ONE_STREAM)
        __builtin_prefetch((const void *)((uintptr_t)values + AHEAD_IN_ONE_STREAM));
    else
        prefetch_beyond(values, habits);
    cursor->value[stream] += LANES;
    return load(values);
}

/* Adds up slots from the four streams in turn. Two sums, because one would wait for its own last addition. */
#define ADD_SLOTS(slots, next_x) \
    _Static_assert(STREAMS == 4, "the loop is unrolled for four streams"); \
    prefetch_page(cursor, habits); \
    Lanes even = zeros(), odd = zeros(); \
    for (; slots >= STREAMS; slots -= STREAMS) { \
        even = add_product(even, next_values(cursor, 0, habits), next_x); \
        odd = add_product(odd, next_values(cursor, 1, habits), next_x); \
        even = add_product(even, next_values(cursor, 2, habits), next_x); \
        odd = add_product(odd, next_values(cursor, 3, habits), next_x); \
    } \
    if (slots > 0) \
        even = add_product(even, next_values(cursor, 0, habits), next_x); \
    if (slots > 1) \
        odd = add_product(odd, next_values(cursor, 1, habits), next_x); \
    if (slots > 2) \
        even = add_product(even, next_values(cursor, 2, habits), next_x); \
    return add(even, odd)

COPIED Lanes along_diagonal(const double *x, int habits) {
    prefetch_beyond(x, habits);
    return load(x);
}

COPIED Lanes along_diagonals(Part *cursor, const double *x, int habits) {
    const int32_t *shape = cursor->shapes + *cursor->shape++;
    int32_t slots = *shape++;
    ADD_SLOTS(slots, along_diagonal(x + *shape++, habits));
}

COPIED Lanes next_narrow(Part *cursor, const double *x, int habits) {
    const uint16_t *columns = cursor->narrow;
    cursor->narrow += LANES;
    prefetch_beyond(columns, habits);
    return habits & GATHERING ? GATHER_AT_ONCE(x, columns) : GATHER(x, columns);
}

COPIED Lanes next_wide(Part *cursor, const double *x, int habits) {
    const uint32_t *columns = cursor->wide;
    cursor->wide += LANES;
    prefetch_beyond(columns, habits);
    return habits & GATHERING ? GATHER_AT_ONCE(x, columns) : GATHER(x, columns);
}

COPIED Lanes along_narrow_bundle(Part *cursor, int slots, const double *x, int habits) {
    ADD_SLOTS(slots, next_narrow(cursor, x, habits));
}

COPIED Lanes along_wide_bundle(Part *cursor, int slots, const double *x, int habits) {
    ADD_SLOTS(slots, next_wide(cursor, x, habits));
}

COPIED void by_slots(Part *at, Index first, Index count, const double *restrict x, int habits) {
    /* A copy whose address stays here can live in registers. */
    Part cursor = *at;
    double *restrict sums = cursor.sums;
    for (Index row = 0; row < count; row += LANES)
        store(sums + row, cursor.format == DIAGONALS ? along_diagonals(&cursor, x + first + row, habits) : zeros());
    sums[WINDOW] = 0;
    const Window window = *cursor.window++;
    /* In a band, the next window goes on above this one's columns, in an order that no hardware foresees. */
    uintptr_t unread = (uintptr_t)(x + window.highest_column);
    for (Index left = window.bundles; left > 0; left--) {
        const Bundle *bundle = cursor.bundle++;
        const double *near = x + bundle->base;
        /* Or gcc adds the base to each column. */
        __asm__("" : "+r"(near));
        if (habits & PREFETCHING)
            __builtin_prefetch((const void *)(unread += LANES * sizeof *x));
        double lanes[LANES];
        if (bundle->is_wide)
            store(lanes, along_wide_bundle(&cursor, bundle->slots, near, habits));
        else
            store(lanes, along_narrow_bundle(&cursor, bundle->slots, near, habits));
        for (int lane = 0; lane < LANES; lane++)
            sums[bundle->row[lane]] += lanes[lane];
    }
    *at = cursor;
}

COPIED void by_columns(Part *cursor, Index count, const double *restrict x, int habits) {
    double *restrict sums = cursor->sums;
    for (Index row = 0; row < count; row++)
        sums[row] = 0;
    for (Strip strip; (strip = *cursor->strip++).entries > 0;) {
        const double *restrict value = cursor->value[0], *near = x + strip.base;
        const Place *place = cursor->place;
        Index k = 0;
        for (; k + LANES <= strip.entries; k += LANES) {
            prefetch_beyond(value + k, habits);
            prefetch_beyond(place + k, habits);
            prefetch_beyond(near + place[k].column, habits);
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++)
                sums[place[k + lane].row] += value[k + lane] * near[place[k + lane].column];
        }
        for (; k < strip.entries; k++)
            sums[place[k].row] += value[k] * near[place[k].column];
        cursor->value[0] += strip.entries;
        cursor->place += strip.entries;
    }
}

static inline void by_rows(const Csr *a, Index first, Index count, const double *restrict x, double *restrict sums) {
    for (Index row = 0; row < count; row++) {
        double sum = 0;
        for (Index k = a->start[first + row]; k < a->start[first + row + 1]; k++)
            sum += a->value[k] * x[a->column[k]];
        sums[row] = sum;
    }
}

COPIED void by_slots_however_gathered(Part *cursor, Index first, Index count, const double *restrict x, int habits) {
    if (cursor->habits & GATHERING)
        by_slots(cursor, first, count, x, habits | GATHERING);
    else
        by_slots(cursor, first, count, x, habits);
}

/* Fills the cursor's `sums` for the rows from `first` on, and returns how many those are. */
static Index next_window(Part *cursor, Index first, const double *restrict x) {
    const Index count = at_most(cursor->rows.end - first, cursor->format == COLUMNS ? TALL_WINDOW : WINDOW);
    const int habits = cursor->habits;
    if (cursor->format == ROWS)
        by_rows(cursor->a, first, count, x, cursor->sums);
    else if (cursor->format == COLUMNS && habits & PREFETCHING)
        by_columns(cursor, count, x, PREFETCHING);
    else if (cursor->format == COLUMNS)
        by_columns(cursor, count, x, 0);
    else if (habits & ONE_STREAM)
        by_slots_however_gathered(cursor, first, count, x, PREFETCHING | ONE_STREAM);
    else if (habits & NEARBY)
        by_slots_however_gathered(cursor, first, count, x, PREFETCHING | NEARBY);
    else if (habits & PREFETCHING)
        by_slots_however_gathered(cursor, first, count, x, PREFETCHING);
    else
        by_slots_however_gathered(cursor, first, count, x, 0);
    return count;
}

static void multiply(const Part *part, const double *restrict x, double *restrict y) {
    Part cursor = *part;
    for (Index first = cursor.rows.begin, count; first < cursor.rows.end; first += count) {
        count = next_window(&cursor, first, x);
        if (cursor.habits & BYPASSING)
            copy_past_caches(y + first, cursor.sums, (size_t)count);
        else
            memcpy(y + first, cursor.sums, (size_t)count * sizeof *y);
    }
    finish_copies();
}

/* `habits` are those that the kernel can have. */
static inline void convert_with(const Csr *a, Split split, int habits) {
    parts = pack_fastest(a, split, multiply, habits & HABITS_OF_BUILD);
}

#endif

/* Compressed rows to tall windows whose entries are in the order of their columns. */
#include "packed.h"

#include <string.h>

/* Entries are sorted into buckets of neighbouring columns, in one pass. No bucket is wider than a strip. */
enum { BUCKETS = 1 << 16, STRIP_BITS = 16 };

typedef struct {
    const Csr *a;
    Part part;
    /* A bucket has 2^shift columns. */
    int shift;
    Index *next_in_bucket;
    size_t entries, strips;
} Packer;

static void add_strip(Packer *p, Index base, Index entries) {
    p->part.strip[p->strips++] = (Strip){base, entries};
}

static void pack_window(Packer *p, Index window, Index end) {
    const Csr *a = p->a;
    Index *next = memset(p->next_in_bucket, 0, BUCKETS * sizeof(Index));
    for (Index k = a->start[window]; k < a->start[end]; k++)
        next[a->column[k] >> p->shift]++;

    const int buckets_in_strip = 1 << (STRIP_BITS - p->shift);
    Index placed = 0;
    for (int first = 0; first < BUCKETS; first += buckets_in_strip) {
        const Index before = placed;
        for (int bucket = first; bucket < first + buckets_in_strip; bucket++) {
            const Index count = next[bucket];
            next[bucket] = placed;
            placed += count;
        }
        if (placed > before)
            add_strip(p, (Index)((int64_t)first << p->shift), placed - before);
    }
    add_strip(p, 0, 0);

    for (Index i = window; i < end; i++)
        for (Index k = a->start[i]; k < a->start[i + 1]; k++) {
            const size_t at = p->entries + (size_t)next[a->column[k] >> p->shift]++;
            p->part.value[0][at] = a->value[k];
            p->part.place[at] = (Place){(uint16_t)(i - window), (uint16_t)a->column[k]};
        }
    p->entries += (size_t)placed;
}

static void take_arrays(Packer *p) {
    const Range rows = p->part.rows;
    const size_t entries = (size_t)(p->a->start[rows.end] - p->a->start[rows.begin]);
    const size_t windows = (size_t)(rows.end - rows.begin) / TALL_WINDOW + 1;
    const size_t strips_in_window = (size_t)(p->a->columns >> STRIP_BITS) + 2;
    Pages *pages = &p->part.pages;
    p->next_in_bucket = take(pages, BUCKETS, sizeof(Index));
    p->part.sums = take(pages, TALL_WINDOW, sizeof(double));
    p->part.strip = take(pages, windows * strips_in_window, sizeof(Strip));
    p->part.place = take(pages, entries, sizeof(Place));
    p->part.value[0] = take(pages, entries, sizeof(double));
}

Part pack_columns(const Csr *a, Range rows) {
    Packer p = {.a = a, .part = {.format = COLUMNS, .rows = rows}};
    while ((a->columns - 1) >> p.shift >= BUCKETS)
        p.shift++;
    if (p.shift > STRIP_BITS)
        fail("the tuned kernels take up to 2^31 columns");
    take_arrays(&p);
    map_pages(&p.part.pages);
    take_arrays(&p);
    for (Index window = rows.begin; window < rows.end; window += TALL_WINDOW)
        pack_window(&p, window, at_most(window + TALL_WINDOW, rows.end));
    p.part.bytes = (double)(p.entries * (sizeof(double) + sizeof(Place)) + p.strips * sizeof(Strip));
    return p.part;
}

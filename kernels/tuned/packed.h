/* A sparse matrix of any pattern, in the form that multiplies fastest on this machine.
 *
 * Each thread packs its own rows, in windows whose sums stay in its cache. */
#ifndef PACKED_H
#define PACKED_H

#include "../harness/harness.h"

enum { LANES = 8, STREAMS = 4, WINDOW = 1024, TALL_WINDOW = 32768, LONGEST_PIECE = 64 };

typedef enum {
    /* Compressed rows, as they came. */
    ROWS,
    /* Where most of eight neighbouring rows have an entry on one diagonal, those are a slot with one offset for all,
     * and x is loaded, not gathered. The rest are bundles. Gaps in a slot hold zeros, so x must be finite. */
    DIAGONALS,
    /* Pieces of rows, sorted by length and stored eight side by side (SELL-C-sigma; Kreutzer et al., 2014). */
    BUNDLES,
    /* The entries of a tall window by column, so that scattered columns become one pass over x. */
    COLUMNS,
} Format;

/* How a format is read. Each pays on some processors and costs time on others.
 * NEARBY prefetches half as far ahead, which leaves more of the first cache to x. */
enum { PREFETCHING = 1, NEARBY = 2, GATHERING = 4, BYPASSING = 8, ALL_HABITS = 15 };
/* Slots lie in one stream, which is asked for far ahead. It is read like a habit, but needs its own packing. */
enum { ONE_STREAM = 16 };

/* Eight pieces of rows. A lane without a piece adds its zeros to the spare sum at WINDOW. */
typedef struct {
    Index base;
    uint16_t row[LANES];
    uint16_t slots, is_wide;
} Bundle;

typedef struct {
    Index bundles, highest_column;
} Window;

/* Entries of a tall window whose columns lie within 2^16 of `base`. One without entries ends the window. */
typedef struct {
    Index base, entries;
} Strip;

typedef struct {
    uint16_t row, column;
} Place;

/* One thread's rows. A product reads each array from front to back. */
typedef struct {
    Format format;
    int habits;
    Range rows;
    const Csr *a;
    /* Those of the current window. */
    double *sums;
    /* Slots go to these in turn, because many cores read several streams faster than one. */
    double *value[STREAMS];

    /* Each shape is a number of diagonals and then their offsets. Eight rows name theirs by its place. */
    int32_t *shapes;
    uint32_t *shape;
    Window *window;
    Bundle *bundle;
    /* Columns, less their bundle's base. */
    uint16_t *narrow;
    uint32_t *wide;

    Strip *strip;
    Place *place;

    /* What a product reads of the matrix, and how many of its entries lie on diagonals. */
    double bytes, on_diagonals;
    /* All of its arrays. */
    Pages pages;
} Part;

static inline Index at_most(Index value, Index limit) {
    return value < limit ? value : limit;
}

/* Each is called by the thread that will read the part, so that the pages lie near it. */
Part pack_slots(const Csr *a, Range rows, Format format, size_t streams);
Part pack_columns(const Csr *a, Range rows);

/* y = A x for one thread's rows. */
typedef void Product(const Part *part, const double *x, double *y);
/* One part for each thread, in the format and with the habits, of those that the build has, that were fastest. */
Part *pack_fastest(const Csr *a, Split split, Product *product, int habits);
double packed_bytes(const Part *parts);

#endif

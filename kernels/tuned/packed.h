/* A sparse matrix of any pattern, stored so that a product reads little but its values, eight at a time.
 *
 * Each thread packs its own rows, in windows whose sums stay in the first-level cache. Within a window:
 * - Where most of eight neighbouring rows have an entry on one diagonal, those are a slot with one offset for all,
 *   and x is loaded, not gathered.
 * - The other entries are cut into pieces of rows, sorted by length, and stored eight pieces side by side
 *   (SELL-C-sigma; Kreutzer et al., 2014), with 16-bit columns where their span allows.
 * Gaps in a slot hold zeros, so x must be finite. */
#ifndef PACKED_H
#define PACKED_H

#include "../kernels.h"

enum { LANES = 8, STREAMS = 4, WINDOW = 1024, LONGEST_PIECE = 64 };

/* Eight pieces of rows. A lane without a piece adds its zeros to the spare sum at WINDOW. */
typedef struct {
    Index base;
    uint16_t row[LANES];
    uint16_t slots, is_wide;
} Bundle;

/* One thread's rows. A product reads each array from front to back. */
typedef struct {
    Range rows;
    /* Diagonals go to these in turn, because a core reads several streams faster than one.
     * Bundles wait for their gathers instead, and all go to the first. */
    double *value[STREAMS];
    /* For each eight rows: the number of diagonals, then the offset of each. */
    int32_t *diagonal;
    /* For each window. */
    uint32_t *bundle_count;
    Bundle *bundle;
    /* Columns, less their bundle's base. */
    uint16_t *narrow;
    uint32_t *wide;
    double bytes;
} Part;

/* One part for each thread, which that thread touched first. */
Part *pack(const Csr *a, Split split);
double packed_bytes(const Part *parts);

#endif

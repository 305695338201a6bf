/* Compressed rows to diagonals and bundles. */
#include "packed.h"

#include <string.h>

/* A diagonal slot takes 68 bytes, and an entry of a bundle 10 or 12 and a gather. */
enum { FEWEST_ON_A_DIAGONAL = 5, TABLE_BITS = 12, LONGEST_SEARCHED = (1 << TABLE_BITS) / 2 };
/* A grid's rows have few shapes, which come round again soon. */
enum { RECENT_SHAPES = 12 };

typedef struct {
    Index first;
    uint16_t row, length;
} Piece;

/* How many of eight rows have an entry at an offset. An entry of another chunk is stale, so nothing is ever cleared. */
typedef struct {
    Index chunk;
    int32_t offset;
    int16_t slot;
    uint8_t lanes, placed;
} Tally;

/* A first pass, without arrays, only counts. */
typedef struct {
    const Csr *a;
    Part part;
    int is_filling;
    size_t streams, values[STREAMS], shape_words, shapes, chunks, windows, bundles, narrows, wides;
    uint32_t recent[RECENT_SHAPES];
    Tally *table;
    /* The entries of the window that lie on no diagonal, and their pieces before and after sorting. */
    Index *rest, rests;
    Piece *piece, *sorted;
    size_t pieces;
} Packer;

static Tally *tally(Packer *p, Index chunk, int32_t offset) {
    uint32_t at = (uint32_t)offset * 2654435761u >> (32 - TABLE_BITS);
    while (p->table[at].chunk == chunk && p->table[at].offset != offset)
        at = (at + 1) % (1 << TABLE_BITS);
    if (p->table[at].chunk != chunk)
        p->table[at] = (Tally){chunk, offset, -1, 0, 0};
    return &p->table[at];
}

static double *slot_values(Packer *p, size_t slot) {
    const size_t stream = p->streams == 1 ? 0 : slot % STREAMS, turn = p->streams == 1 ? slot : slot / STREAMS;
    return p->part.value[stream] + p->values[stream] + turn * LANES;
}

static void close_slots(Packer *p, size_t slots) {
    for (size_t stream = 0; stream < p->streams; stream++)
        p->values[stream] += (slots + p->streams - 1 - stream) / p->streams * LANES;
}

/* All eight loads of a slot must lie within x. */
static int is_loadable(const Csr *a, Index chunk, Index offset) {
    return offset == (int32_t)offset && chunk + offset >= 0 && chunk + offset <= a->columns - LANES;
}

static void cut_into_pieces(Packer *p, Index first, Index row_in_window) {
    for (Index k = first; k < p->rests; k += LONGEST_PIECE) {
        const Index length = p->rests - k < LONGEST_PIECE ? p->rests - k : LONGEST_PIECE;
        p->piece[p->pieces++] = (Piece){k, (uint16_t)row_in_window, (uint16_t)length};
    }
}

/* The first pass keeps no shapes, and so makes room for one in each chunk. */
static void name_shape(Packer *p, const int32_t *shape) {
    const size_t words = 1 + (size_t)shape[0];
    if (!p->is_filling) {
        p->shape_words += words;
        p->chunks++;
        return;
    }
    for (size_t i = 0; i < RECENT_SHAPES && i < p->shapes; i++) {
        const int32_t *known = p->part.shapes + p->recent[i];
        if (known[0] == shape[0] && memcmp(known, shape, words * sizeof *shape) == 0) {
            p->part.shape[p->chunks++] = p->recent[i];
            return;
        }
    }
    if (p->shape_words > UINT32_MAX)
        fail("the tuned kernels take up to 2^32 diagonals on a thread");
    memcpy(p->part.shapes + p->shape_words, shape, words * sizeof *shape);
    p->part.shape[p->chunks++] = p->recent[p->shapes++ % RECENT_SHAPES] = (uint32_t)p->shape_words;
    p->shape_words += words;
}

static void pack_chunk(Packer *p, Index window, Index chunk, Index end) {
    const Csr *a = p->a;
    const int is_searched = p->part.format == DIAGONALS && a->start[end] - a->start[chunk] <= LONGEST_SEARCHED;
    Tally *found[LONGEST_SEARCHED];
    for (Index i = chunk; is_searched && i < end; i++)
        for (Index k = a->start[i]; k < a->start[i + 1]; k++) {
            const Index offset = a->column[k] - i;
            Tally *t = found[k - a->start[chunk]] = is_loadable(a, chunk, offset) ? tally(p, chunk, (int32_t)offset) : NULL;
            if (t)
                t->lanes |= (uint8_t)(1 << (i - chunk));
        }
    int slots = 0;
    int32_t shape[1 + LONGEST_SEARCHED / FEWEST_ON_A_DIAGONAL];
    for (Index i = chunk; i < end; i++) {
        const Index first = p->rests;
        const uint8_t lane = (uint8_t)(1 << (i - chunk));
        for (Index k = a->start[i]; k < a->start[i + 1]; k++) {
            Tally *t = is_searched ? found[k - a->start[chunk]] : NULL;
            /* A column that a row repeats stays an entry of its own. */
            if (!t || __builtin_popcount(t->lanes) < FEWEST_ON_A_DIAGONAL || t->placed & lane) {
                p->rest[p->rests++] = k;
                continue;
            }
            t->placed |= lane;
            if (t->slot < 0) {
                t->slot = (int16_t)slots++;
                shape[slots] = t->offset;
            }
            if (p->is_filling)
                slot_values(p, (size_t)t->slot)[i - chunk] = a->value[k];
        }
        cut_into_pieces(p, first, i - window);
    }
    shape[0] = slots;
    if (p->part.format == DIAGONALS)
        name_shape(p, shape);
    close_slots(p, (size_t)slots);
}

/* Longest first, and otherwise in the order of their rows, which keeps a bundle's columns close. */
static void sort_pieces(Packer *p) {
    size_t place[LONGEST_PIECE + 2] = {0};
    for (size_t i = 0; i < p->pieces; i++)
        place[LONGEST_PIECE + 1 - p->piece[i].length]++;
    for (int length = 1; length <= LONGEST_PIECE; length++)
        place[length] += place[length - 1];
    for (size_t i = 0; i < p->pieces; i++)
        p->sorted[place[LONGEST_PIECE - p->piece[i].length]++] = p->piece[i];
}

static void pack_bundle(Packer *p, const Piece *piece, size_t lanes, Window *window) {
    const Csr *a = p->a;
    Index low = a->columns, high = 0;
    for (size_t lane = 0; lane < lanes; lane++)
        for (Index k = piece[lane].first; k < piece[lane].first + piece[lane].length; k++) {
            const Index column = a->column[p->rest[k]];
            low = column < low ? column : low;
            high = column > high ? column : high;
        }
    /* A gather takes its columns as signed. */
    if ((uint64_t)(high - low) >> 31)
        fail("the tuned kernels take up to 2^31 columns");
    Bundle bundle = {low, {0}, piece[0].length, high - low > UINT16_MAX};
    for (size_t lane = 0; p->is_filling && lane < LANES; lane++) {
        bundle.row[lane] = lane < lanes ? piece[lane].row : WINDOW;
        for (size_t slot = 0; lane < lanes && slot < piece[lane].length; slot++) {
            const Index k = p->rest[piece[lane].first + (Index)slot];
            slot_values(p, slot)[lane] = a->value[k];
            if (bundle.is_wide)
                p->part.wide[p->wides + slot * LANES + lane] = (uint32_t)(a->column[k] - low);
            else
                p->part.narrow[p->narrows + slot * LANES + lane] = (uint16_t)(a->column[k] - low);
        }
    }
    if (p->is_filling)
        p->part.bundle[p->bundles] = bundle;
    p->bundles++;
    window->bundles++;
    window->highest_column = high > window->highest_column ? high : window->highest_column;
    close_slots(p, bundle.slots);
    *(bundle.is_wide ? &p->wides : &p->narrows) += (size_t)bundle.slots * LANES;
}

static void pack_rows(Packer *p) {
    for (int at = 0; at < 1 << TABLE_BITS; at++)
        p->table[at].chunk = -1;
    for (int stream = 0; stream < STREAMS; stream++)
        p->values[stream] = 0;
    p->shape_words = p->chunks = p->windows = p->bundles = p->narrows = p->wides = 0;
    p->part.on_diagonals = 0;
    for (Index window = p->part.rows.begin; window < p->part.rows.end; window += WINDOW) {
        const Index end = at_most(window + WINDOW, p->part.rows.end);
        p->rests = 0;
        p->pieces = 0;
        for (Index chunk = window; chunk < end; chunk += LANES)
            pack_chunk(p, window, chunk, at_most(chunk + LANES, end));
        p->part.on_diagonals += (double)(p->a->start[end] - p->a->start[window] - p->rests);
        sort_pieces(p);
        Window packed = {0, 0};
        for (size_t first = 0; first < p->pieces; first += LANES)
            pack_bundle(p, p->sorted + first, p->pieces - first < LANES ? p->pieces - first : LANES, &packed);
        if (p->is_filling)
            p->part.window[p->windows] = packed;
        p->windows++;
    }
}

static void take_scratch(Packer *p, Pages *pages, size_t most_entries) {
    const size_t pieces = WINDOW + most_entries / LONGEST_PIECE;
    p->table = take(pages, 1 << TABLE_BITS, sizeof(Tally));
    p->rest = take(pages, most_entries, sizeof(Index));
    p->piece = take(pages, pieces, sizeof(Piece));
    p->sorted = take(pages, pieces, sizeof(Piece));
}

static void take_arrays(Packer *p) {
    Pages *pages = &p->part.pages;
    p->part.sums = take(pages, WINDOW + 1, sizeof(double));
    p->part.shapes = take(pages, p->shape_words, sizeof(int32_t));
    p->part.shape = take(pages, p->chunks, sizeof(uint32_t));
    p->part.window = take(pages, p->windows, sizeof(Window));
    p->part.bundle = take(pages, p->bundles, sizeof(Bundle));
    p->part.narrow = take(pages, p->narrows, sizeof(uint16_t));
    p->part.wide = take(pages, p->wides, sizeof(uint32_t));
    for (int at = 0; at < STREAMS; at++)
        p->part.value[at] = take(pages, p->values[at], sizeof(double));
}

Part pack_slots(const Csr *a, Range rows, Format format, size_t streams) {
    size_t most = 0;
    for (Index window = rows.begin; window < rows.end; window += WINDOW) {
        const size_t count = (size_t)(a->start[at_most(window + WINDOW, rows.end)] - a->start[window]);
        most = count > most ? count : most;
    }
    Packer p = {.a = a, .part = {.format = format, .rows = rows}, .streams = streams};
    Pages scratch = {0};
    take_scratch(&p, &scratch, most);
    map_pages(&scratch);
    take_scratch(&p, &scratch, most);

    pack_rows(&p);
    take_arrays(&p);
    map_pages(&p.part.pages);
    take_arrays(&p);
    p.is_filling = 1;
    pack_rows(&p);
    release_pages(&scratch);

    p.part.bytes = (double)(4 * (p.shape_words + p.chunks + p.wides) + 2 * p.narrows + sizeof(Bundle) * p.bundles +
        sizeof(Window) * p.windows);
    for (int at = 0; at < STREAMS; at++)
        p.part.bytes += 8.0 * (double)p.values[at];
    return p.part;
}

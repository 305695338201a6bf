/* Compressed rows to the packed form. */
#include "../harness/harness.h"
#include "packed.h"

/* A diagonal slot takes 68 bytes, and an entry of a bundle 10 or 12 and a gather. */
enum { FEWEST_ON_A_DIAGONAL = 5, TABLE_BITS = 12, LONGEST_SEARCHED = (1 << TABLE_BITS) / 2 };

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
    size_t values[STREAMS], diagonals, windows, bundles, narrows, wides;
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
    return p->part.value[slot % STREAMS] + p->values[slot % STREAMS] + slot / STREAMS * LANES;
}

static void close_slots(Packer *p, size_t slots) {
    for (size_t stream = 0; stream < STREAMS; stream++)
        p->values[stream] += (slots + STREAMS - 1 - stream) / STREAMS * LANES;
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

static void pack_chunk(Packer *p, Index window, Index chunk, Index end) {
    const Csr *a = p->a;
    const int is_searched = a->start[end] - a->start[chunk] <= LONGEST_SEARCHED;
    Tally *found[LONGEST_SEARCHED];
    for (Index i = chunk; is_searched && i < end; i++)
        for (Index k = a->start[i]; k < a->start[i + 1]; k++) {
            const Index offset = a->column[k] - i;
            Tally *t = found[k - a->start[chunk]] = is_loadable(a, chunk, offset) ? tally(p, chunk, (int32_t)offset) : NULL;
            if (t)
                t->lanes |= (uint8_t)(1 << (i - chunk));
        }
    int slots = 0;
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
            if (t->slot < 0)
                t->slot = (int16_t)slots++;
            if (p->part.diagonal) {
                p->part.diagonal[p->diagonals + 1 + (size_t)t->slot] = t->offset;
                slot_values(p, (size_t)t->slot)[i - chunk] = a->value[k];
            }
        }
        cut_into_pieces(p, first, i - window);
    }
    if (p->part.diagonal)
        p->part.diagonal[p->diagonals] = slots;
    p->diagonals += 1 + (size_t)slots;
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

static void pack_bundle(Packer *p, const Piece *piece, size_t lanes) {
    const Csr *a = p->a;
    Index low = a->columns, high = 0;
    for (size_t lane = 0; lane < lanes; lane++)
        for (Index k = piece[lane].first; k < piece[lane].first + piece[lane].length; k++) {
            const Index column = a->column[p->rest[k]];
            low = column < low ? column : low;
            high = column > high ? column : high;
        }
    if ((uint64_t)(high - low) > UINT32_MAX)
        fail("the tuned kernels take up to 2^32 columns");
    Bundle bundle = {low, {0}, piece[0].length, high - low > UINT16_MAX};
    for (size_t lane = 0; p->part.diagonal && lane < LANES; lane++) {
        bundle.row[lane] = lane < lanes ? piece[lane].row : WINDOW;
        for (size_t slot = 0; lane < lanes && slot < piece[lane].length; slot++) {
            const Index k = p->rest[piece[lane].first + (Index)slot];
            p->part.value[0][p->values[0] + slot * LANES + lane] = a->value[k];
            if (bundle.is_wide)
                p->part.wide[p->wides + slot * LANES + lane] = (uint32_t)(a->column[k] - low);
            else
                p->part.narrow[p->narrows + slot * LANES + lane] = (uint16_t)(a->column[k] - low);
        }
    }
    if (p->part.diagonal)
        p->part.bundle[p->bundles] = bundle;
    p->bundles++;
    p->values[0] += (size_t)bundle.slots * LANES;
    *(bundle.is_wide ? &p->wides : &p->narrows) += (size_t)bundle.slots * LANES;
}

static Index at_most(Index value, Index limit) {
    return value < limit ? value : limit;
}

static void pack_rows(Packer *p) {
    for (int at = 0; at < 1 << TABLE_BITS; at++)
        p->table[at].chunk = -1;
    for (int stream = 0; stream < STREAMS; stream++)
        p->values[stream] = 0;
    p->diagonals = p->windows = p->bundles = p->narrows = p->wides = 0;
    for (Index window = p->part.rows.begin; window < p->part.rows.end; window += WINDOW) {
        const Index end = at_most(window + WINDOW, p->part.rows.end);
        p->rests = 0;
        p->pieces = 0;
        for (Index chunk = window; chunk < end; chunk += LANES)
            pack_chunk(p, window, chunk, at_most(chunk + LANES, end));
        sort_pieces(p);
        for (size_t first = 0; first < p->pieces; first += LANES)
            pack_bundle(p, p->sorted + first, p->pieces - first < LANES ? p->pieces - first : LANES);
        if (p->part.diagonal)
            p->part.bundle_count[p->windows] = (uint32_t)((p->pieces + LANES - 1) / LANES);
        p->windows++;
    }
}

/* Zeroed and aligned to a cache line. */
static void *stream(Part *part, size_t count, size_t size) {
    enum { LINE = 64 };
    const uintptr_t block = (uintptr_t)allocate(count * size + LINE, 1);
    part->bytes += (double)(count * size);
    return (void *)((block + LINE - 1) / LINE * LINE);
}

static Part pack_part(const Csr *a, Range rows) {
    size_t most = 0;
    for (Index window = rows.begin; window < rows.end; window += WINDOW) {
        const size_t count = (size_t)(a->start[at_most(window + WINDOW, rows.end)] - a->start[window]);
        most = count > most ? count : most;
    }
    const size_t pieces = WINDOW + most / LONGEST_PIECE;
    Packer p = {.a = a, .part.rows = rows, .table = allocate(1 << TABLE_BITS, sizeof(Tally))};
    p.rest = allocate(most, sizeof(Index));
    p.piece = allocate(pieces, sizeof(Piece));
    p.sorted = allocate(pieces, sizeof(Piece));
    pack_rows(&p);
    p.part.diagonal = stream(&p.part, p.diagonals, sizeof(int32_t));
    p.part.bundle_count = stream(&p.part, p.windows, sizeof(uint32_t));
    p.part.bundle = stream(&p.part, p.bundles, sizeof(Bundle));
    p.part.narrow = stream(&p.part, p.narrows, sizeof(uint16_t));
    p.part.wide = stream(&p.part, p.wides, sizeof(uint32_t));
    for (int at = 0; at < STREAMS; at++)
        p.part.value[at] = stream(&p.part, p.values[at], sizeof(double));
    pack_rows(&p);
    return p.part;
}

Part *pack(const Csr *a, Split split) {
    Part *parts = allocate((size_t)omp_get_max_threads(), sizeof(Part));
#pragma omp parallel
    parts[omp_get_thread_num()] = pack_part(a, own_rows(a, split));
    return parts;
}

double packed_bytes(const Part *parts) {
    double bytes = 0;
    for (int thread = 0; thread < omp_get_max_threads(); thread++)
        bytes += parts[thread].bytes;
    return bytes;
}

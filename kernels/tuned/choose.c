/* Finds the fastest format and habits by timing them, on this matrix and with all threads at work. */
#include "packed.h"

#include <stdio.h>

enum { ROUNDS = 5 };
/* A short product is repeated, since one call would be lost in the clock's noise. */
static const double SHORTEST_TIMING_S = 2e-3;
/* A challenger must be this much faster, or repeats of a run would choose differently by chance. */
static const double MARGIN = 1.015;
/* Two rounds that are both won or lost by this much decide. */
static const double CLEAR = 1.15;

typedef struct {
    const Csr *a;
    Split split;
    Product *product;
    double *x, *y, *plain_y;
    int calls;
} Trial;

/* Parts for all threads, and the habits to read them with. */
typedef struct {
    Part *parts;
    int habits;
} Way;

static Part as_rows(const Csr *a, Range rows) {
    Part part = {.format = ROWS, .rows = rows, .a = a};
    take(&part.pages, WINDOW, sizeof(double));
    map_pages(&part.pages);
    part.sums = take(&part.pages, WINDOW, sizeof(double));
    part.bytes = (8 + INDEX_BYTES) * (double)(a->start[rows.end] - a->start[rows.begin]) +
        INDEX_BYTES * (double)(rows.end - rows.begin);
    return part;
}

static Part *pack(const Trial *t, Format format, size_t streams) {
    Part *parts = allocate((size_t)omp_get_max_threads(), sizeof(Part));
#pragma omp parallel
    {
        const Range rows = own_rows(t->a, t->split);
        Part *own = &parts[omp_get_thread_num()];
        if (format == ROWS)
            *own = as_rows(t->a, rows);
        else
            *own = format == COLUMNS ? pack_columns(t->a, rows) : pack_slots(t->a, rows, format, streams);
    }
    return parts;
}

static void adopt(Way way) {
    for (int thread = 0; thread < omp_get_max_threads(); thread++)
        way.parts[thread].habits = way.habits;
}

static double time_s(const Trial *t, Way way, double *y) {
    adopt(way);
    const double start = omp_get_wtime();
    for (int call = 0; call < t->calls; call++) {
#pragma omp parallel
        t->product(&way.parts[omp_get_thread_num()], t->x, y);
    }
    return omp_get_wtime() - start;
}

/* Every way is checked, so that a wrong one shows on the machines where it loses too. */
static void check(const Trial *t) {
#pragma omp parallel for
    for (Index i = 0; i < t->a->rows; i++) {
        if (!(fabs(t->y[i] - t->plain_y[i]) <= 1e-13 * fabs(t->plain_y[i])))
            expect_close("element of a trial product", i, t->y[i], row_times(t->a, i, t->x));
        t->y[i] = NAN;
    }
}

/* The majority of rounds decides. Only times that follow each other compare, since a shared machine drifts. */
static int is_faster(const Trial *t, Way challenger, Way holder) {
    unwritten(t->y, t->a->rows);
    time_s(t, challenger, t->y);
    check(t);
    int won = 0, lost = 0, clearly = 0;
    while (won <= ROUNDS / 2 && lost <= ROUNDS / 2) {
        const double holder_s = time_s(t, holder, t->y);
        const double gain = holder_s / time_s(t, challenger, t->y);
        won += gain > MARGIN;
        lost += !(gain > MARGIN);
        clearly += gain > CLEAR || gain < 1 / CLEAR;
        if (clearly == 2 && (won == 0 || lost == 0))
            break;
    }
    return won > lost;
}

static Way with_best_habits(const Trial *t, Part *parts, int habits) {
    Way best = {parts, 0};
    for (int habit = 1; habit <= habits; habit *= 2) {
        const Way changed = {parts, best.habits | habit | (habit == NEARBY ? PREFETCHING : 0)};
        if (habits & habit && is_faster(t, changed, best))
            best = changed;
    }
    return best;
}

/* It is meant for matrices far beyond the caches, so its stores bypass them unless that proves slower. */
static Way in_one_stream(const Trial *t, Way way, int habits) {
    const Format format = way.parts->format == BUNDLES ? BUNDLES : DIAGONALS;
    const Way cached = {pack(t, format, 1), (way.habits & GATHERING) | PREFETCHING | ONE_STREAM};
    const Way bypassing = {cached.parts, cached.habits | BYPASSING};
    return !(habits & BYPASSING) || is_faster(t, cached, bypassing) ? cached : bypassing;
}

/* The loser's memory is given back. */
static Way faster_of(const Trial *t, Way challenger, Way holder) {
    const int wins = is_faster(t, challenger, holder);
    for (int thread = 0; thread < omp_get_max_threads(); thread++)
        release_pages(&(wins ? holder : challenger).parts[thread].pages);
    return wins ? challenger : holder;
}

static double share_on_diagonals(const Csr *a, const Part *parts) {
    double found = 0;
    for (int thread = 0; thread < omp_get_max_threads(); thread++)
        found += parts[thread].on_diagonals;
    return found / fmax(1, entries(a));
}

Part *pack_fastest(const Csr *a, Split split, Product *product, int habits) {
    Trial t = {a, split, product, seeded_by_column(a, split, 11), NULL, NULL, 1};
    t.y = allocate_by_row(a, split, sizeof(double));
    t.plain_y = allocate_by_row(a, split, sizeof(double));
    Way best = {pack(&t, ROWS, 1), 0};
    while (time_s(&t, best, t.plain_y) < SHORTEST_TIMING_S)
        t.calls *= 2;

    Part *diagonals = pack(&t, DIAGONALS, STREAMS);
    const double share = share_on_diagonals(a, diagonals);
    const int has_gathers = share < 0.97;
    best = faster_of(&t, with_best_habits(&t, diagonals, has_gathers ? habits : habits & ~GATHERING), best);
    /* The other formats are for entries that lie on no diagonal. If nearly none does, bundles were just tried. */
    if (share > 0.02 && share < 0.9 && has_room(2 * csr_bytes(a)))
        best = faster_of(&t, with_best_habits(&t, pack(&t, BUNDLES, STREAMS), habits), best);
    if (share < 0.5 && has_room(2 * csr_bytes(a)))
        best = faster_of(&t, with_best_habits(&t, pack(&t, COLUMNS, 1), habits & (PREFETCHING | BYPASSING)), best);
    if (best.parts->format != COLUMNS && has_room(2 * csr_bytes(a)))
        best = faster_of(&t, in_one_stream(&t, best, habits), best);
    adopt(best);

    static const char *const FORMATS[] = {"rows", "diagonals", "bundles", "columns"};
    snprintf(tuned_choice, sizeof tuned_choice, "%s%s%s%s%s%s", FORMATS[best.parts->format],
        best.habits & PREFETCHING ? "+prefetch" : "", best.habits & NEARBY ? "+near" : "",
        best.habits & GATHERING ? "+gather" : "", best.habits & BYPASSING ? "+bypass" : "",
        best.habits & ONE_STREAM ? "+stream" : "");
    return best.parts;
}

double packed_bytes(const Part *parts) {
    double bytes = 0;
    for (int thread = 0; thread < omp_get_max_threads(); thread++)
        bytes += parts[thread].bytes;
    return bytes;
}

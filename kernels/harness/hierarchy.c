/* The first steps of AMG's setup, written for plainness. They share no code with the kernels. */
#include "harness.h"

enum { MEASURE_SEED = 11, WEIGHT_SEED = 12 };
typedef enum { UNDECIDED, COARSE, FINE } State;

/* Counts the strong columns of row i, and stores them if there is a place. */
static Index strong_columns(const Csr *a, Index i, Index *columns) {
    double largest = 0;
    for (Index k = a->start[i]; k < a->start[i + 1]; k++)
        if (a->column[k] != i && fabs(a->value[k]) > largest)
            largest = fabs(a->value[k]);
    Index count = 0;
    for (Index k = a->start[i]; k < a->start[i + 1]; k++)
        if (a->column[k] != i && fabs(a->value[k]) > STRENGTH_THRESHOLD * largest) {
            if (columns)
                columns[count] = a->column[k];
            count++;
        }
    return count;
}

/* By size alone. That is AMG's rule on a matrix like the Laplacian, and gives a graph whatever the signs. */
Csr strong_graph(const Csr *a) {
    Index *lengths = allocate((size_t)a->rows + 1, sizeof(Index));
#pragma omp parallel for
    for (Index i = 0; i < a->rows; i++)
        lengths[i + 1] = strong_columns(a, i, NULL);
    const Csr s = allocate_pattern(a->rows, a->rows, lengths, EQUAL_ROWS);
#pragma omp parallel for
    for (Index i = 0; i < a->rows; i++)
        strong_columns(a, i, s.column + s.start[i]);
    return s;
}

double *pmis_measures(const Csr *s) {
    double *measure = allocate_by_row(s, EQUAL_ROWS, sizeof(double));
    for (Index k = 0; k < s->start[s->rows]; k++)
        measure[s->column[k]]++;
    for (Index i = 0; i < s->rows; i++)
        measure[i] += seeded(MEASURE_SEED, i);
    return measure;
}

/* Returns whether any point was still undecided. lost[i] is the last round in which i met a heavier rival. */
static int coarsening_round(const Csr *s, const double *measure, Index round, Index *lost, State *state) {
    int any = 0;
    for (Index i = 0; i < s->rows; i++)
        for (Index k = s->start[i]; state[i] == UNDECIDED && k < s->start[i + 1]; k++) {
            const Index j = s->column[k];
            if (state[j] == UNDECIDED && measure[i] != measure[j])
                lost[measure[i] < measure[j] ? i : j] = round;
        }
    for (Index i = 0; i < s->rows; i++) {
        any |= state[i] == UNDECIDED;
        if (state[i] == UNDECIDED && lost[i] != round)
            state[i] = COARSE;
    }
    for (Index i = 0; i < s->rows; i++)
        for (Index k = s->start[i]; state[i] == UNDECIDED && k < s->start[i + 1]; k++)
            if (state[s->column[k]] == COARSE)
                state[i] = FINE;
    return any;
}

Coarse reference_coarsening(const Csr *s, const double *measure) {
    State *state = allocate((size_t)s->rows, sizeof(State));
    Index *lost = allocate((size_t)s->rows, sizeof(Index));
    for (Index i = 0; i < s->rows; i++)
        state[i] = measure[i] < 1 || s->start[i] == s->start[i + 1] ? FINE : UNDECIDED;
    for (Index round = 1; coarsening_round(s, measure, round, lost, state); round++) {
    }

    Coarse coarse = {0, NULL, allocate_by_row(s, EQUAL_ROWS, sizeof(Index))};
    for (Index i = 0; i < s->rows; i++)
        coarse.number[i] = state[i] == COARSE ? coarse.count++ : -1;
    if (coarse.count == 0)
        fail("this matrix cannot be coarsened: none of its rows both depends on another and has one depend on it");
    coarse.point = allocate_blocks(coarse.count, sizeof(Index));
    for (Index i = 0; i < s->rows; i++)
        if (state[i] == COARSE)
            coarse.point[coarse.number[i]] = i;
    return coarse;
}

/* Counts the coarse points that i interpolates from, and stores them if there is a place. */
static Index parents(const Csr *s, const Coarse *coarse, Index i, Index *columns) {
    const int is_coarse = coarse->number[i] >= 0;
    const Index *candidates = is_coarse ? &i : s->column + s->start[i];
    const Index length = is_coarse ? 1 : s->start[i + 1] - s->start[i];
    Index count = 0;
    for (Index n = 0; n < length; n++)
        if (coarse->number[candidates[n]] >= 0) {
            if (columns)
                columns[count] = coarse->number[candidates[n]];
            count++;
        }
    return count;
}

/* The pattern of direct interpolation after PMIS, with seeded weights. */
Csr interpolation(const Csr *a) {
    const Csr s = strong_graph(a);
    const Coarse coarse = reference_coarsening(&s, pmis_measures(&s));
    Index *lengths = allocate((size_t)a->rows + 1, sizeof(Index));
#pragma omp parallel for
    for (Index i = 0; i < a->rows; i++)
        lengths[i + 1] = parents(&s, &coarse, i, NULL);
    Csr p = allocate_pattern(a->rows, coarse.count, lengths, EQUAL_ROWS);
    p.value = allocate_by_entry(&p, EQUAL_ROWS, sizeof(double));
#pragma omp parallel for
    for (Index i = 0; i < a->rows; i++) {
        const Index count = parents(&s, &coarse, i, p.column + p.start[i]);
        for (Index k = p.start[i]; k < p.start[i + 1]; k++)
            p.value[k] = (0.5 + seeded(WEIGHT_SEED, k)) / (double)count;
    }
    return p;
}

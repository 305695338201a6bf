/* The kernels. They neither allocate nor time: the harness brings their results' and their scratch memory. */
#ifndef KERNELS_H
#define KERNELS_H

#include "csr.h"

/* What one call does. Bytes are streamed traffic, without write-allocate and without indirect reads that repeat. */
typedef struct {
    double flops, bytes;
    /* The size of what it reads of its matrices, however often. */
    double matrix_bytes;
} Work;

#define INDEX_BYTES ((double)sizeof(Index))

static inline double entries(const Csr *a) {
    return (double)a->start[a->rows];
}

static inline double pattern_bytes(const Csr *a) {
    return INDEX_BYTES * (entries(a) + a->rows);
}

static inline double csr_bytes(const Csr *a) {
    return pattern_bytes(a) + 8 * entries(a);
}

/* Only a tuned kernel defines this. Its calls then use the converted matrix, whichever they are given. */
__attribute__((weak)) void convert_for_tuned(const Csr *a, Split split);

void spmv(const Csr *a, const double *restrict x, double *restrict y);
Work spmv_work(const Csr *a);

void residual(const Csr *a, const double *restrict x, const double *restrict b, double *restrict y);
Work residual_work(const Csr *a);

void l1_jacobi(const Csr *a, const double *restrict norm, const double *restrict f, double omega,
               double *restrict old, double *restrict u);
Work l1_jacobi_work(const Csr *a);

/* `partial` has p->columns places for each thread. */
void spmv_transpose(const Csr *p, const double *restrict x, double *restrict partial, double *restrict y);
Work spmv_transpose_work(const Csr *p, int threads);

/* `markers` has p->columns places for each thread, and `totals` one. */
void spgemm_count(const Csr *a, const Csr *p, Index *markers, Index *totals, Index *restrict start);
void spgemm_fill(const Csr *a, const Csr *p, Index *markers, const Csr *q);
Work spgemm_work(const Csr *a, const Csr *p, const Csr *q, int threads);

typedef struct {
    double rows, edges;
} Visits;

/* `live` and `undecided` have a place for each row. */
Visits pmis(const Csr *s, const double *restrict measure, double *restrict live, Index *restrict undecided,
            Index *restrict is_coarse);
Work pmis_work(const Csr *s, Visits visits);

/* `kept` has a place for each entry of a, and `totals` one for each thread. */
void strength(const Csr *a, double threshold, Index *restrict kept, Index *totals, const Csr *s);
Work strength_work(const Csr *a, const Csr *s);

/* The coarse points, numbered from 0. */
typedef struct {
    Index count;
    /* By coarse number. */
    Index *point;
    /* By point; -1 for a fine one. */
    Index *number;
} Coarse;

/* `markers` has coarse->count places for each thread, and `totals` one. */
void strength_second_count(const Csr *s, const Coarse *coarse, Index *markers, Index *totals, Index *restrict start);
void strength_second_fill(const Csr *s, const Coarse *coarse, Index *markers, const Csr *second);
Work strength_second_work(const Csr *s, const Coarse *coarse, const Csr *second, int threads);

void l1_norms(const Csr *a, double *restrict norm);
Work l1_norms_work(const Csr *a);

#endif

/* What surrounds a kernel: its inputs, its timing and the check of its result.
 * None of this is compiled with the flags under test. */
#ifndef HARNESS_H
#define HARNESS_H

#include "../kernels.h"

#include <math.h>

#define STRENGTH_THRESHOLD 0.25

/* A file of compressed rows or, without one, the 27-point Laplacian on grid^3 points. */
typedef struct {
    const char *file;
    Index grid;
} Source;

/* One file of cases/ is linked in, and defines these. case_check follows the last call. */
void case_prepare(Source source);
void case_call(void);
void case_check(void);
Work case_work(void);

/* main.c. Lets a tuned kernel convert the matrix, and times that. */
void convert(const Csr *a, Split split);
/* What the tuned kernel chose, such as "diagonals+prefetch". */
extern char tuned_choice[64];

/* threads.c */
int64_t now_ns(void);
void pin_threads(int threads, char **cpus);
void expect_pinned(char **cpus);
/* Keeps the data until stdin closes, so that the caller can see where the pages lie. */
void hold_until_released(void);

/* memory.c. No page is used twice, so every block is fresh, and its pages go to the thread that first writes to them. */
_Noreturn void fail(const char *format, ...);
void limit_memory(double bytes);
void *allocate(size_t count, size_t size);
/* Zeroed memory that can be given back. It is measured first, by taking its pieces before it has a place. */
typedef struct {
    char *start;
    size_t size;
} Pages;
/* Aligned to a cache line. Null while `pages` is only being measured. */
void *take(Pages *pages, size_t count, size_t size);
/* Gives measured pages their place, for the same pieces to be taken again. */
void map_pages(Pages *pages);
void release_pages(Pages *pages);
int has_room(double bytes);
/* Zeroed, each thread's block by that thread. */
void *allocate_blocks(Index count, size_t size);
void *allocate_for_each_thread(Index count, size_t size);
/* Zeroed with the schedule of a's rows. */
void *allocate_by_row(const Csr *a, Split split, size_t size);
void *allocate_by_entry(const Csr *a, Split split, size_t size);
/* A pattern with these row lengths, where lengths[i + 1] is that of row i. The array is used up. */
Csr allocate_pattern(Index rows, Index columns, Index *lengths, Split split);

/* inputs.c */
Csr load_matrix(Source source, Split split);
/* In [0, 1), and the same for the same arguments. */
double seeded(uint64_t seed, Index i);
/* Between 0.5 and 1.5 in size, so that no term of a sum is too small to miss, and of either sign. */
double seeded_value(uint64_t seed, Index i);
double *seeded_by_row(const Csr *a, Split split, uint64_t seed);
double *seeded_by_column(const Csr *a, Split split, uint64_t seed);
/* Filled with NaN, so that a result that was never written is wrong. */
double *unwritten(double *vector, Index length);

/* hierarchy.c: the first steps of AMG's setup, as inputs and as references. */
Csr strong_graph(const Csr *a);
double *pmis_measures(const Csr *s);
Coarse reference_coarsening(const Csr *s, const double *measure);
Csr interpolation(const Csr *a);

/* check.c. A failed expectation ends the program. */
typedef struct {
    double value, size;
    Index terms;
} Sum;

static inline void add_term(Sum *sum, double term) {
    sum->value += term;
    sum->size += fabs(term);
    sum->terms++;
}

Sum row_times(const Csr *a, Index i, const double *x);
void expect_close(const char *what, Index i, double got, Sum want);
void expect_equal(const char *what, Index i, Index got, Index want);

/* A sparse result is described by a function that names the terms of row i, in any order. */
typedef struct ExpectedRow ExpectedRow;
typedef void Terms(ExpectedRow *row, Index i);
void expect_term(ExpectedRow *row, Index column, double term);
/* Room for the result's pattern, with its row starts. */
Csr allocate_expected(Index rows, Index columns, Terms *terms);
/* Wipes the row starts, which the kernel has to find for itself. */
void forget_starts(const Csr *result);
/* Each row holds each expected column once and no other, with its value if it has values. */
void expect_rows(const Csr *got, Terms *terms);

#endif

/* Allocation within a limit, and first touch. */
#define _DEFAULT_SOURCE
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const double MIB = 1024.0 * 1024.0;
static double limit = HUGE_VAL, allocated;

void fail(const char *format, ...) {
    /* The first thread to fail speaks for all. */
#pragma omp critical(failure)
    {
        va_list values;
        va_start(values, format);
        vfprintf(stderr, format, values);
        va_end(values);
        fputc('\n', stderr);
        _Exit(1);
    }
    abort();
}

void limit_memory(double bytes) {
    limit = bytes;
}

/* Some sizes depend on the threads and on the matrix's pattern. Running out would get the process killed unheard. */
static double account(double bytes) {
    double total;
#pragma omp atomic capture
    total = allocated += bytes;
    if (bytes > 0 && total > limit)
        fail("it needs more than the %.0f MiB of memory that are free", limit / MIB);
    return total;
}

int has_room(double bytes) {
    return account(0) + bytes <= limit;
}

void *allocate(size_t count, size_t size) {
    const double total = account((double)count * (double)size);
    void *block = calloc(count + 1, size);
    if (!block)
        fail("it ran out of memory at %.0f MiB", total / MIB);
    return block;
}

void *take(Pages *pages, size_t count, size_t size) {
    enum { LINE = 64 };
    void *piece = pages->start ? pages->start + pages->size : NULL;
    pages->size += (count * size / LINE + 1) * LINE;
    return piece;
}

void map_pages(Pages *pages) {
    const double total = account((double)pages->size);
    void *start = mmap(NULL, pages->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        fail("it ran out of memory at %.0f MiB", total / MIB);
    *pages = (Pages){start, 0};
}

void release_pages(Pages *pages) {
    if (pages->start)
        munmap(pages->start, pages->size);
    account(-(double)pages->size);
    *pages = (Pages){0};
}

static void touch(char *block, size_t begin, size_t end, size_t size) {
    /* A compiler knows that calloc's memory is zero already, and could drop a plain memset. */
    void *(*volatile clear)(void *, int, size_t) = memset;
    clear(block + begin * size, 0, (end - begin) * size);
}

void *allocate_blocks(Index count, size_t size) {
    char *block = allocate((size_t)count, size);
#pragma omp parallel
    {
        const Range own = own_block(count);
        touch(block, (size_t)own.begin, (size_t)own.end, size);
    }
    return block;
}

void *allocate_for_each_thread(Index count, size_t size) {
    return allocate_blocks(omp_get_max_threads(), (size_t)(count > 0 ? count : 1) * size);
}

void *allocate_by_row(const Csr *a, Split split, size_t size) {
    char *block = allocate((size_t)a->rows + 1, size);
#pragma omp parallel
    {
        const Range rows = own_rows(a, split);
        touch(block, (size_t)rows.begin, (size_t)rows.end, size);
    }
    return block;
}

void *allocate_by_entry(const Csr *a, Split split, size_t size) {
    char *block = allocate((size_t)a->start[a->rows], size);
#pragma omp parallel
    {
        const Range rows = own_rows(a, split);
        touch(block, (size_t)a->start[rows.begin], (size_t)a->start[rows.end], size);
    }
    return block;
}

Csr allocate_pattern(Index rows, Index columns, Index *lengths, Split split) {
    int64_t total = 0;
    for (Index i = 1; i <= rows; i++) {
        total += lengths[i];
        lengths[i] = (Index)total;
    }
    if (total != lengths[rows])
        fail("the entries of a matrix that it needs cannot be counted in %d-bit indices", INDEX_BITS);
    Csr a = {rows, columns, lengths, NULL, NULL};
    a.start = memcpy(allocate_by_row(&a, split, sizeof(Index)), lengths, ((size_t)rows + 1) * sizeof(Index));
    a.column = allocate_by_entry(&a, split, sizeof(Index));
    return a;
}

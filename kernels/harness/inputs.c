/* The matrix and the seeded vectors. */
#include "harness.h"

#include <stdio.h>
#include <string.h>

static Csr allocate_matrix(Index rows, Index columns, Index *lengths, Split split) {
    Csr a = allocate_pattern(rows, columns, lengths, split);
    a.value = allocate_by_entry(&a, split, sizeof(double));
    return a;
}

/* The coordinates within one step of `at`. */
static Range around(Index at, Index grid) {
    return (Range){at > 0 ? at - 1 : 0, at + 1 < grid ? at + 2 : grid};
}

static Csr laplacian(Index grid, Split split) {
    const Index plane = grid * grid, rows = plane * grid;
    Index *lengths = allocate((size_t)rows + 1, sizeof(Index));
#pragma omp parallel for
    for (Index i = 0; i < rows; i++) {
        const Range x = around(i % grid, grid), y = around(i / grid % grid, grid), z = around(i / plane, grid);
        lengths[i + 1] = (x.end - x.begin) * (y.end - y.begin) * (z.end - z.begin);
    }
    const Csr a = allocate_matrix(rows, rows, lengths, split);
#pragma omp parallel for
    for (Index i = 0; i < rows; i++) {
        const Range xs = around(i % grid, grid), ys = around(i / grid % grid, grid), zs = around(i / plane, grid);
        Index next = a.start[i] + 1;
        for (Index z = zs.begin; z < zs.end; z++)
            for (Index y = ys.begin; y < ys.end; y++)
                for (Index x = xs.begin; x < xs.end; x++) {
                    const Index j = z * plane + y * grid + x, k = j == i ? a.start[i] : next++;
                    a.column[k] = j;
                    a.value[k] = j == i ? 26 : -1;
                }
    }
    return a;
}

static void read_items(FILE *file, void *items, Index count, size_t size) {
    if (fread(items, size, (size_t)count, file) != (size_t)count)
        fail("the converted matrix is cut short");
}

/* Indices for the rows, the columns, each row's length and each entry's column; then the values. */
static Csr read_matrix(const char *path, Split split) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fail("cannot open %s", path);
    Index shape[2];
    read_items(file, shape, 2, sizeof(Index));
    Index *lengths = allocate((size_t)shape[0] + 1, sizeof(Index));
    read_items(file, lengths + 1, shape[0], sizeof(Index));
    const Csr a = allocate_matrix(shape[0], shape[1], lengths, split);
    read_items(file, a.column, a.start[a.rows], sizeof(Index));
    read_items(file, a.value, a.start[a.rows], sizeof(double));
    fclose(file);
    return a;
}

Csr load_matrix(Source source, Split split) {
    return source.file ? read_matrix(source.file, split) : laplacian(source.grid, split);
}

/* SplitMix64, taken at position i, so that the values do not depend on the number of threads. */
double seeded(uint64_t seed, Index i) {
    uint64_t bits = ((seed << 48) + (uint64_t)i + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

double seeded_value(uint64_t seed, Index i) {
    const double centred = 2 * seeded(seed, i) - 1;
    return centred < 0 ? centred - 0.5 : centred + 0.5;
}

static double *fill_seeded(double *vector, Index length, uint64_t seed) {
#pragma omp parallel for
    for (Index i = 0; i < length; i++)
        vector[i] = seeded_value(seed, i);
    return vector;
}

double *seeded_by_row(const Csr *a, Split split, uint64_t seed) {
    return fill_seeded(allocate_by_row(a, split, sizeof(double)), a->rows, seed);
}

double *seeded_by_column(const Csr *a, Split split, uint64_t seed) {
    if (a->rows == a->columns)
        return seeded_by_row(a, split, seed);
    return fill_seeded(allocate_blocks(a->columns, sizeof(double)), a->columns, seed);
}

double *unwritten(double *vector, Index length) {
    /* All bits set is a NaN, whatever a compiler assumes about NAN. */
    return memset(vector, 0xff, (size_t)length * sizeof(double));
}

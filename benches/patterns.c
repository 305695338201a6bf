/* Unlike sparsity patterns, all with random values. */
#include "patterns.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_ROW = 20000 };
typedef int Columns(Index i, Index rows, Index *column);

static Index random_below(uint64_t seed, Index i, Index limit) {
    return (Index)(seeded(seed, i) * limit);
}

/* The points of a grid of `side`^3 within a squared distance, and within one step unless that
   is larger. */
static int neighbours(Index point, Index side, int reach, Index *column) {
    const int steps = reach > 3 ? 2 : 1;
    const Index x = point % side, y = point / side % side, z = point / side / side;
    int count = 0;
    for (int dz = -steps; dz <= steps; dz++)
        for (int dy = -steps; dy <= steps; dy++)
            for (int dx = -steps; dx <= steps; dx++) {
                const int is_inside = x + dx >= 0 && x + dx < side && y + dy >= 0 &&
                    y + dy < side && z + dz >= 0 && z + dz < side;
                if (is_inside && dx * dx + dy * dy + dz * dz <= reach)
                    column[count++] = point + dx + side * (dy + side * dz);
            }
    return count;
}

static Index side_of(Index points) {
    return (Index)lround(cbrt(points));
}

static int stencil_27(Index i, Index rows, Index *column) {
    return neighbours(i, side_of(rows), 3, column);
}

static int stencil_7(Index i, Index rows, Index *column) {
    return neighbours(i, side_of(rows), 1, column);
}

static int blocks(Index i, Index rows, Index *column) {
    Index points[27];
    const int count = neighbours(i / 3, side_of(rows / 3), 3, points);
    for (int k = 0; k < 3 * count; k++)
        column[k] = 3 * points[k / 3] + k % 3;
    return 3 * count;
}

/* As on a coarse level: a random half of a grid's points, numbered in order, each tied to those
   near it. */
static Index *coarse_point, *coarse_number, fine_side;

static Index coarsen(Index side) {
    const Index points = side * side * side;
    Index count = 0;
    fine_side = side;
    coarse_point = allocate((size_t)points, sizeof(Index));
    coarse_number = allocate((size_t)points, sizeof(Index));
    for (Index point = 0; point < points; point++)
        if ((coarse_number[point] = seeded(7, point) < 0.5 ? count : -1) >= 0)
            coarse_point[count++] = point;
    return count;
}

static int coarse_level(Index i, Index rows, Index *column) {
    (void)rows;
    int count = 0;
    const int near = neighbours(coarse_point[i], fine_side, 6, column);
    for (int k = 0; k < near; k++)
        if (coarse_number[column[k]] >= 0)
            column[count++] = coarse_number[column[k]];
    return count;
}

static int ascending(const void *a, const void *b) {
    return (*(const Index *)a > *(const Index *)b) - (*(const Index *)a < *(const Index *)b);
}

static int scatter(Index i, int count, Index first, Index span, Index *column) {
    for (int k = 0; k < count; k++)
        column[k] = first + random_below((uint64_t)k + 100, i, span);
    qsort(column, (size_t)count, sizeof(Index), ascending);
    int distinct = 0;
    for (int k = 0; k < count; k++)
        if (k == 0 || column[k] != column[k - 1])
            column[distinct++] = column[k];
    return distinct;
}

static int shuffled_band(Index i, Index rows, Index *column) {
    enum { WIDTH = 10000 };
    const Index first = i < WIDTH / 2 ? 0 : i + WIDTH / 2 > rows ? rows - WIDTH : i - WIDTH / 2;
    return scatter(i, 20, first, WIDTH, column);
}

static int power_law(Index i, Index rows, Index *column) {
    return scatter(i, (int)fmin(LONGEST_ROW, 5 * pow(1 - seeded(8, i), -1 / 1.3)), 0, rows, column);
}

static Csr build(Index rows, Columns *columns) {
    Index *lengths = allocate((size_t)rows + 1, sizeof(Index));
#pragma omp parallel for
    for (Index i = 0; i < rows; i++) {
        Index column[LONGEST_ROW];
        lengths[i + 1] = columns(i, rows, column);
    }
    Csr a = allocate_pattern(rows, rows, lengths, EQUAL_ENTRIES);
    a.value = allocate_by_entry(&a, EQUAL_ENTRIES, sizeof(double));
#pragma omp parallel for
    for (Index i = 0; i < rows; i++) {
        Index column[LONGEST_ROW];
        memcpy(a.column + a.start[i], column, (size_t)columns(i, rows, column) * sizeof(Index));
        for (Index k = a.start[i]; k < a.start[i + 1]; k++)
            a.value[k] = seeded_value(9, k);
    }
    return a;
}

Csr pattern(const char *name) {
    if (strcmp(name, "27-point") == 0)
        return build(128 * 128 * 128, stencil_27);
    if (strcmp(name, "7-point") == 0)
        return build(176 * 176 * 176, stencil_7);
    if (strcmp(name, "coarse-level") == 0)
        return build(coarsen(116), coarse_level);
    if (strcmp(name, "3x3-blocks") == 0)
        return build(3 * 52 * 52 * 52, blocks);
    if (strcmp(name, "shuffled-band") == 0)
        return build(1500000, shuffled_band);
    if (strcmp(name, "power-law") == 0)
        return build(1500000, power_law);
    fail("there is no pattern %s", name);
}

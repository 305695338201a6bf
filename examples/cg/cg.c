/*     cg [N]
 *
 * Solves the 7-point Poisson problem on N^3 points by conjugate gradients, and checks the solution. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ITERATIONS = 10000, LARGEST_GRID = 600 };
static const double TOLERANCE = 1e-10;

typedef struct {
    int rows, *start, *column;
    double *value;
} Matrix;

static void *zeroed(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return block;
}

static Matrix poisson(int n) {
    const size_t rows = (size_t)n * n * n;
    const Matrix a = {(int)rows, zeroed(rows + 1, sizeof(int)), zeroed(7 * rows, sizeof(int)),
                      zeroed(7 * rows, sizeof(double))};
    int entry = 0;
    for (int row = 0; row < a.rows; row++) {
        a.column[entry] = row;
        a.value[entry++] = 6;
        for (int stride = 1; stride < a.rows; stride *= n)
            for (int side = -1; side <= 1; side += 2) {
                const int position = row / stride % n + side;
                if (position >= 0 && position < n) {
                    a.column[entry] = row + side * stride;
                    a.value[entry++] = -1;
                }
            }
        a.start[row + 1] = entry;
    }
    return a;
}

static void multiply(const Matrix *a, const double *restrict x, double *restrict y) {
#pragma omp parallel for
    for (int row = 0; row < a->rows; row++) {
        double sum = 0;
        for (int entry = a->start[row]; entry < a->start[row + 1]; entry++)
            sum += a->value[entry] * x[a->column[entry]];
        y[row] = sum;
    }
}

static double dot(int n, const double *x, const double *y) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

/* y = a x + b y */
static void combine(int n, double a, const double *restrict x, double b, double *restrict y) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + b * y[i];
}

int main(int count, char **arguments) {
    const int n = count > 1 ? atoi(arguments[1]) : 64;
    if (n < 2 || n > LARGEST_GRID) {
        fprintf(stderr, "N must lie between 2 and %d\n", LARGEST_GRID);
        return 2;
    }
    const Matrix a = poisson(n);
    const int rows = a.rows;
    double *exact = zeroed(5 * (size_t)rows, sizeof(double));
    double *x = exact + rows, *residual = x + rows, *direction = residual + rows, *product = direction + rows;
    for (int i = 0; i < rows; i++)
        exact[i] = 1 + i % 7;
    multiply(&a, exact, residual);
    combine(rows, 1, residual, 0, direction);

    double squared = dot(rows, residual, residual);
    const double enough = TOLERANCE * TOLERANCE * squared;
    int iterations = 0;
    for (; squared > enough && iterations < MOST_ITERATIONS; iterations++) {
        multiply(&a, direction, product);
        const double step = squared / dot(rows, direction, product), before = squared;
        combine(rows, step, direction, 1, x);
        combine(rows, -step, product, 1, residual);
        squared = dot(rows, residual, residual);
        combine(rows, 1, residual, squared / before, direction);
    }

    combine(rows, -1, exact, 1, x);
    const double error = sqrt(dot(rows, x, x) / dot(rows, exact, exact));
    printf("%d iterations, relative error %.1e\n", iterations, error);
    return error < 1e-6 ? 0 : 1;
}

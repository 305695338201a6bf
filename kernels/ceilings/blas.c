/*     blas (sgemm | dgemm | dtrsm) REPEATS LIBRARY CPU...
 *
 * Sweeps one routine over square sizes, and prints [[name, size, GFLOP/s, threads], ...] on one line. The name is that of the
 * library's kernels, and the threads are those that it uses, where it tells.
 * Built without OpenMP, because the library brings its own threads. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Multiples of 192 are the sizes of clBLAS's published sweeps. */
static const int64_t SIZES[] = {32, 64, 96, 128, 192, 384, 576, 768, 960, 1152, 1344, 1536,
                                1920, 2304, 2688, 3072, 3840, 4608, 5760};
static const double LONGEST_CALL_S = 0.4, WINDOW_S = 0.005;
enum { FIRST_CPU_ARGUMENT = 4, CHECKED_ENTRIES = 64 };

/* Little-endian 64-bit integers suit libraries of either integer width. Fortran appends the length of each text. */
typedef void Gemm(const char *, const char *, const int64_t *, const int64_t *, const int64_t *, const void *,
                  const void *, const int64_t *, const void *, const int64_t *, const void *, void *, const int64_t *,
                  size_t, size_t);
typedef void Trsm(const char *, const char *, const char *, const char *, const int64_t *, const int64_t *,
                  const double *, const double *, const int64_t *, double *, const int64_t *, size_t, size_t, size_t,
                  size_t);

typedef union {
    void *address;
    Gemm *gemm;
    Trsm *trsm;
    const char *(*text)(void);
    int (*number)(void);
} Symbol;

static Symbol routine;
static void *a, *b, *c;
static int is_single, is_solve;
static int64_t n;

static _Noreturn void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    _Exit(1);
}

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double entry(const void *matrix, int64_t row, int64_t column) {
    return is_single ? ((const float *)matrix)[row + n * column] : ((const double *)matrix)[row + n * column];
}

static void *random_matrix(void *old, double diagonal) {
    free(old);
    void *matrix = aligned_alloc(64, (size_t)(n * n) * sizeof(double));
    if (!matrix)
        fail("it ran out of memory");
    for (int64_t i = 0; i < n * n; i++) {
        const double value = 0.5 + drand48() + (i % (n + 1) == 0 ? diagonal : 0);
        if (is_single)
            ((float *)matrix)[i] = (float)value;
        else
            ((double *)matrix)[i] = value;
    }
    return matrix;
}

/* C = A Bᵀ, or the C that solves lower(A) C = B. */
static double timed_call(void) {
    static const double doubles[] = {1, 0};
    static const float floats[] = {1, 0};
    const void *one = is_single ? (const void *)floats : doubles;
    const void *zero = is_single ? (const void *)(floats + 1) : doubles + 1;
    if (is_solve)
        memcpy(c, b, (size_t)(n * n) * sizeof(double));
    const double start_s = now_s();
    if (is_solve)
        routine.trsm("L", "L", "N", "N", &n, &n, doubles, a, &n, c, &n, 1, 1, 1, 1);
    else
        routine.gemm("N", "T", &n, &n, &n, one, a, &n, b, &n, zero, c, &n, 1, 1);
    return now_s() - start_s;
}

static double window_call_s(void) {
    double total_s = 0, calls = 0;
    for (; total_s < WINDOW_S; calls++)
        total_s += timed_call();
    return total_s / calls;
}

static void check(void) {
    for (int checked = 0; checked < CHECKED_ENTRIES; checked++) {
        const int64_t i = lrand48() % n, j = lrand48() % n;
        double sum = 0;
        for (int64_t k = 0; k < (is_solve ? i + 1 : n); k++)
            sum += entry(a, i, k) * (is_solve ? entry(c, k, j) : entry(b, j, k));
        if (!(fabs(sum - entry(is_solve ? b : c, i, j)) <= (is_single ? 1e-4 : 1e-10) * fabs(sum)))
            fail("the library gave a wrong result");
    }
}

/* 0 if the library does not tell. A serial build takes no notice of how many it is asked for. */
static int threads_of(void *library) {
    const Symbol openblas_is_parallel = {dlsym(library, "openblas_get_parallel")};
    const Symbol blis_is_parallel = {dlsym(library, "bli_info_get_enable_threading")};
    const Symbol openblas = {dlsym(library, "openblas_get_num_threads")}, mkl = {dlsym(library, "MKL_Get_Max_Threads")};
    if ((openblas_is_parallel.address && !openblas_is_parallel.number()) ||
        (blis_is_parallel.address && !blis_is_parallel.number()))
        return 1;
    return openblas.address ? openblas.number() : mkl.address ? mkl.number() : 0;
}

int main(int count, char **arguments) {
    if (count <= FIRST_CPU_ARGUMENT)
        fail("usage: blas (sgemm | dgemm | dtrsm) REPEATS LIBRARY CPU...");
    static cpu_set_t cpus[8];
    for (int i = FIRST_CPU_ARGUMENT; i < count; i++)
        CPU_SET_S((size_t)atoi(arguments[i]), sizeof cpus, cpus);
    if (sched_setaffinity(0, sizeof cpus, cpus) != 0)
        fail("cannot keep the library's threads on their CPUs");
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%s_", arguments[1]);
    void *library = dlopen(arguments[3], RTLD_NOW | RTLD_GLOBAL);
    if (!library || !(routine.address = dlsym(library, symbol)))
        fail(dlerror());
    is_single = symbol[0] == 's';
    is_solve = symbol[1] == 't';
    const Symbol core_name = {dlsym(library, "openblas_get_corename")};

    /* Kept until the end, since a library may print too. */
    enum { COUNT = sizeof SIZES / sizeof *SIZES };
    double rates[COUNT], best_s = 0;
    int measured = 0;
    for (; measured < COUNT && best_s < LONGEST_CALL_S; measured++) {
        n = SIZES[measured];
        a = random_matrix(a, is_solve ? 2.0 * (double)n : 0);
        b = random_matrix(b, 0);
        c = random_matrix(c, 0);
        timed_call();
        best_s = HUGE_VAL;
        for (int repeat = 0; repeat < atoi(arguments[2]); repeat++)
            best_s = fmin(best_s, window_call_s());
        check();
        rates[measured] = (is_solve ? 1e-9 : 2e-9) * (double)(n * n * n) / best_s;
    }
    for (int i = 0; i < measured; i++)
        printf("%s[\"%s\", %d, %.4g, %d]", i ? ", " : "\n[", core_name.address ? core_name.text() : "", (int)SIZES[i],
               rates[i], threads_of(library));
    puts("]");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}

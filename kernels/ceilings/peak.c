/* GFLOP/s of independent multiply-adds in registers, for each precision and vector width. */
#include "ceilings.h"

#include <string.h>

/* Enough to hide the latency of two or four units, and few enough to stay in registers. */
#if defined __AVX512VL__ || defined __aarch64__
#define CHAINS 24
#else
#define CHAINS 12
#endif

/* The sum of a round stays exact in single precision. */
enum { STEPS = 8192 };

#define EACH_CHAIN _Pragma("GCC unroll 24") for (int chain = 0; chain < CHAINS; chain++)

#define DEFINE(name, Real, Lanes, keep)                                                                                \
    static void name(int64_t rounds) {                                                                                 \
        Lanes factor = (Lanes){0} + 1, addend = factor, sums[CHAINS];                                                  \
        keep(factor);                                                                                                  \
        keep(addend);                                                                                                  \
        for (int64_t round = 0; round < rounds; round++) {                                                             \
            EACH_CHAIN sums[chain] = (Lanes){0};                                                                       \
            for (int step = 0; step < STEPS; step++)                                                                   \
                EACH_CHAIN {                                                                                           \
                    Lanes sum = sums[chain];                                                                           \
                    keep(sum);                                                                                         \
                    sums[chain] = addend * factor + sum;                                                               \
                    keep(addend);                                                                                      \
                }                                                                                                      \
            Lanes total = {0};                                                                                         \
            EACH_CHAIN total += sums[chain];                                                                           \
            Real first;                                                                                                \
            memcpy(&first, &total, sizeof first);                                                                      \
            if (first != STEPS * CHAINS)                                                                               \
                fail("the peak test gave a wrong result");                                                             \
        }                                                                                                              \
    }

#define DEFINE_WIDTH(bits)                                                                                             \
    typedef float Floats##bits __attribute__((vector_size(bits / 8)));                                                 \
    typedef double Doubles##bits __attribute__((vector_size(bits / 8)));                                               \
    DEFINE(single_##bits, float, Floats##bits, KEEP)                                                                   \
    DEFINE(double_##bits, double, Doubles##bits, KEEP)

DEFINE(single_scalar, float, float, KEEP)
DEFINE(double_scalar, double, double, KEEP)
DEFINE_WIDTH(128)
#if defined __AVX512F__
DEFINE_WIDTH(256)
#endif
#if VECTOR_BYTES > 16
typedef WIDEST(float, svfloat32_t) WidestFloats;
typedef WIDEST(double, svfloat64_t) WidestDoubles;
DEFINE(single_widest, float, WidestFloats, KEEP_WIDEST)
DEFINE(double_widest, double, WidestDoubles, KEEP_WIDEST)
#endif

/* A width of 0 is scalar. */
static void measure_width(int bits, Rounds *in_single, Rounds *in_double) {
    const double gigaflops = 2e-9 * STEPS * CHAINS * omp_get_max_threads();
    note_figure("single", bits, (bits ? bits / 32 : 1) * gigaflops / best_round_s(in_single));
    note_figure("double", bits, (bits ? bits / 64 : 1) * gigaflops / best_round_s(in_double));
}

void measure_peak(void) {
    measure_width(0, single_scalar, double_scalar);
    measure_width(128, single_128, double_128);
#if defined __AVX512F__
    measure_width(256, single_256, double_256);
#endif
#if VECTOR_BYTES > 16
    measure_width(8 * VECTOR_BYTES, single_widest, double_widest);
#endif
}

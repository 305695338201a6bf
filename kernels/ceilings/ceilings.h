/* What a node can do at best. Each test checks its own result, and prints a line of figures. */
#ifndef CEILINGS_H
#define CEILINGS_H

#include "../harness/harness.h"

#if defined __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX__
#define VECTOR_BYTES 32
#elif defined __ARM_FEATURE_SVE_BITS && __ARM_FEATURE_SVE_BITS > 128
#include <arm_sve.h>
#define HAS_WIDE_SVE
#define VECTOR_BYTES (__ARM_FEATURE_SVE_BITS / 8)
#else
#define VECTOR_BYTES 16
#endif

/* Hides a value from the compiler, which so must hold it whole in one register. */
#if defined __x86_64__
#define KEEP(value) __asm__ volatile("" : "+v"(value))
#elif defined __aarch64__
#define KEEP(value) __asm__ volatile("" : "+w"(value))
#else
#error ceilings are measured on x86-64 and AArch64 only
#endif

/* The widest vectors. clang gives one an SVE register only as a value of SVE's own type, which `svsel` returns. */
#ifdef HAS_WIDE_SVE
#define WIDEST(Number, Sve) Sve __attribute__((arm_sve_vector_bits(__ARM_FEATURE_SVE_BITS)))
#define KEEP_WIDEST(value)                                                                                             \
    do {                                                                                                               \
        __auto_type held = svsel(svptrue_b8(), value, value);                                                          \
        KEEP(held);                                                                                                    \
        value = held;                                                                                                  \
    } while (0)
#else
#define WIDEST(Number, Sve) Number __attribute__((vector_size(VECTOR_BYTES)))
#define KEEP_WIDEST KEEP
#endif

/* Every thread runs this many rounds. */
typedef void Rounds(int64_t rounds);

/* The seconds of one round, in the fastest of the timed windows. */
double best_round_s(Rounds *work);
/* Untouched, and in huge pages where the system gives them. Each call frees the block of the call before. */
char *fresh_block(size_t bytes);
/* Every pass notes the same figures in the same order, and the highest of each is kept. */
void note_figure(const char *name, double x, double value);

void measure_bandwidth(size_t bytes);
void measure_latency(size_t bytes);
void measure_peak(void);

#endif

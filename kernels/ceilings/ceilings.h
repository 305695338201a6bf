/* What a node can do at best. Each test checks its own result, and prints a line of figures. */
#ifndef CEILINGS_H
#define CEILINGS_H

#include "../harness/harness.h"

#if defined __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX__
#define VECTOR_BYTES 32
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

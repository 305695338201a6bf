/* Eight doubles, in the widest registers that the build may use.
 * Gathers are made of single loads, since the instruction is slower than those on many processors. */
#ifndef LANES_H
#define LANES_H

#if defined(__AVX512F__)
#include <immintrin.h>

typedef __m512d Lanes;

static inline Lanes zeros(void) {
    return _mm512_setzero_pd();
}
static inline Lanes load(const double *from) {
    return _mm512_loadu_pd(from);
}
static inline void store(double *to, Lanes a) {
    _mm512_storeu_pd(to, a);
}
static inline Lanes add(Lanes a, Lanes b) {
    return _mm512_add_pd(a, b);
}
static inline Lanes add_product(Lanes sum, Lanes a, Lanes b) {
    return _mm512_fmadd_pd(a, b, sum);
}
#define GATHER(x, at) _mm512_setr_pd(x[at[0]], x[at[1]], x[at[2]], x[at[3]], x[at[4]], x[at[5]], x[at[6]], x[at[7]])

#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>

typedef struct {
    __m256d low, high;
} Lanes;

static inline Lanes zeros(void) {
    return (Lanes){_mm256_setzero_pd(), _mm256_setzero_pd()};
}
static inline Lanes load(const double *from) {
    return (Lanes){_mm256_loadu_pd(from), _mm256_loadu_pd(from + 4)};
}
static inline void store(double *to, Lanes a) {
    _mm256_storeu_pd(to, a.low);
    _mm256_storeu_pd(to + 4, a.high);
}
static inline Lanes add(Lanes a, Lanes b) {
    return (Lanes){_mm256_add_pd(a.low, b.low), _mm256_add_pd(a.high, b.high)};
}
static inline Lanes add_product(Lanes sum, Lanes a, Lanes b) {
    return (Lanes){_mm256_fmadd_pd(a.low, b.low, sum.low), _mm256_fmadd_pd(a.high, b.high, sum.high)};
}
#define GATHER(x, at) \
    ((Lanes){_mm256_setr_pd(x[at[0]], x[at[1]], x[at[2]], x[at[3]]), _mm256_setr_pd(x[at[4]], x[at[5]], x[at[6]], x[at[7]])})

#elif defined(__aarch64__) && defined(__ARM_NEON)
#include "arm_lanes.h"

#else
#include <string.h>

typedef struct {
    double lane[8];
} Lanes;

static inline Lanes zeros(void) {
    return (Lanes){{0}};
}
static inline Lanes load(const double *from) {
    Lanes a;
    memcpy(&a, from, sizeof a);
    return a;
}
static inline void store(double *to, Lanes a) {
    memcpy(to, &a, sizeof a);
}
static inline Lanes add(Lanes a, Lanes b) {
    for (int lane = 0; lane < 8; lane++)
        a.lane[lane] += b.lane[lane];
    return a;
}
static inline Lanes add_product(Lanes sum, Lanes a, Lanes b) {
    for (int lane = 0; lane < 8; lane++)
        sum.lane[lane] += a.lane[lane] * b.lane[lane];
    return sum;
}
#define GATHER(x, at) ((Lanes){{x[at[0]], x[at[1]], x[at[2]], x[at[3]], x[at[4]], x[at[5]], x[at[6]], x[at[7]]}})

#endif
#endif

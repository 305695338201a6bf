/* Eight doubles, in the widest registers that the build may use.
 * GATHER is made of single loads, which many processors do faster than the instruction of GATHER_AT_ONCE. */
#ifndef LANES_H
#define LANES_H

#include "packed.h"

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

#if defined(__AVX2__) && defined(__FMA__)
enum { HABITS_OF_BUILD = ALL_HABITS };

static inline __m256i narrow_columns(const uint16_t *at) {
    return _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)at));
}
static inline __m256i wide_columns(const uint32_t *at) {
    return _mm256_loadu_si256((const __m256i *)at);
}
static inline Lanes gather_at_once(const double *x, __m256i columns) {
#if defined(__AVX512F__)
    return _mm512_i32gather_pd(columns, x, sizeof *x);
#else
    return (Lanes){_mm256_i32gather_pd(x, _mm256_castsi256_si128(columns), sizeof *x),
        _mm256_i32gather_pd(x, _mm256_extracti128_si256(columns, 1), sizeof *x)};
#endif
}
#define GATHER_AT_ONCE(x, at) gather_at_once(x, _Generic(*(at), uint16_t: narrow_columns, uint32_t: wide_columns)(at))

/* An ordinary store first reads the line that it is about to replace. */
static inline void copy_past_caches(double *to, const double *from, size_t count) {
    size_t i = 0;
    for (; i < count && (uintptr_t)(to + i) % sizeof(__m256d) != 0; i++)
        to[i] = from[i];
    for (; i + 4 <= count; i += 4)
        _mm256_stream_pd(to + i, _mm256_loadu_pd(from + i));
    for (; i < count; i++)
        to[i] = from[i];
}
#define finish_copies() _mm_sfence()

#else
enum { HABITS_OF_BUILD = PREFETCHING | NEARBY };
#define GATHER_AT_ONCE GATHER
#define copy_past_caches(to, from, count) memcpy(to, from, (count) * sizeof(double))
#define finish_copies() ((void)0)
#endif

#endif

/* The lanes on Arm, as several vectors: SVE's where the build fixes their length, and else NEON's. */
#include <stdint.h>

#if defined(__ARM_FEATURE_SVE_BITS) && __ARM_FEATURE_SVE_BITS >= 128 && __ARM_FEATURE_SVE_BITS <= 512
#include <arm_sve.h>

enum { PART_LANES = __ARM_FEATURE_SVE_BITS / 64 };
typedef svfloat64_t LanePart __attribute__((arm_sve_vector_bits(__ARM_FEATURE_SVE_BITS)));

#define PART_ZEROS() svdup_f64(0)
#define PART_LOAD(from) svld1_f64(svptrue_b64(), from)
#define PART_STORE(to, a) svst1_f64(svptrue_b64(), to, a)
#define PART_ADD(a, b) svadd_f64_x(svptrue_b64(), a, b)
#define PART_ADD_PRODUCT(sum, a, b) svmla_f64_x(svptrue_b64(), sum, a, b)
/* SVE cannot fill a lane from memory, so here the gather is one instruction. */
#define PART_GATHER(x, at, load_columns) svld1_gather_u64index_f64(svptrue_b64(), x, load_columns(svptrue_b64(), at))

#else
#include <arm_neon.h>

enum { PART_LANES = 2 };
typedef float64x2_t LanePart;

#define PART_ZEROS() vdupq_n_f64(0)
#define PART_LOAD(from) vld1q_f64(from)
#define PART_STORE(to, a) vst1q_f64(to, a)
#define PART_ADD(a, b) vaddq_f64(a, b)
#define PART_ADD_PRODUCT(sum, a, b) vfmaq_f64(sum, a, b)
#define PART_GATHER(x, at, load_columns) vcombine_f64(vld1_f64((x) + (at)[0]), vld1_f64((x) + (at)[1]))

#endif

typedef struct {
    LanePart part[8 / PART_LANES];
} Lanes;

#define EACH_PART _Pragma("GCC unroll 4") for (int i = 0; i < 8 / PART_LANES; i++)

static inline Lanes zeros(void) {
    Lanes a;
    EACH_PART a.part[i] = PART_ZEROS();
    return a;
}
static inline Lanes load(const double *from) {
    Lanes a;
    EACH_PART a.part[i] = PART_LOAD(from + i * PART_LANES);
    return a;
}
static inline void store(double *to, Lanes a) {
    EACH_PART PART_STORE(to + i * PART_LANES, a.part[i]);
}
static inline Lanes add(Lanes a, Lanes b) {
    EACH_PART a.part[i] = PART_ADD(a.part[i], b.part[i]);
    return a;
}
static inline Lanes add_product(Lanes sum, Lanes a, Lanes b) {
    EACH_PART sum.part[i] = PART_ADD_PRODUCT(sum.part[i], a.part[i], b.part[i]);
    return sum;
}
static inline Lanes gather_narrow(const double *x, const uint16_t *at) {
    Lanes a;
    EACH_PART a.part[i] = PART_GATHER(x, at + i * PART_LANES, svld1uh_u64);
    return a;
}
static inline Lanes gather_wide(const double *x, const uint32_t *at) {
    Lanes a;
    EACH_PART a.part[i] = PART_GATHER(x, at + i * PART_LANES, svld1uw_u64);
    return a;
}
#define GATHER(x, at) _Generic(*(at), uint16_t: gather_narrow, uint32_t: gather_wide)(x, at)

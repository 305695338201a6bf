/* Read, copy and triad in GB/s. Bytes are counted as STREAM counts them, without the read that a store causes. */
#include "ceilings.h"

typedef WIDEST(double, svfloat64_t) Reals __attribute__((may_alias));
typedef WIDEST(uint64_t, svuint64_t) Words __attribute__((may_alias));

enum { UNROLL = 8, PAGE = 4096, HUGE_PAGE = 2 << 20, STEP = UNROLL * VECTOR_BYTES };
static const double FACTOR = 3;

static char *block;
/* Of one thread: its bytes, the distance to the next thread's, and the vectors of each array. */
static size_t own_bytes, stride, length;

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* Arrays start at the same place in a page, so that no load seems to follow a store to its address. */
static void *array(int index) {
    return block + (size_t)omp_get_thread_num() * stride + (size_t)index * round_up(length * VECTOR_BYTES, PAGE);
}

static double split_into(size_t arrays) {
    length = own_bytes / arrays / STEP * UNROLL;
    return (double)(arrays * length * VECTOR_BYTES) * omp_get_max_threads() * 1e-9;
}

/* Adding the words up would slow the reads from the first cache, so only an untimed round does. */
static inline __attribute__((always_inline)) void read_in(size_t streams, int64_t rounds, int is_checked) {
    const volatile Words *words = array(0);
    const size_t part = length / streams, each = UNROLL / streams;
    uint64_t total = 0;
    for (int64_t round = 0; round < rounds; round++)
        for (const volatile Words *at = words, *end = words + part; at < end; at += each)
#pragma GCC unroll 8
            for (size_t k = 0; k < UNROLL; k++) {
                Words loaded = at[k / each * part + k % each];
                KEEP_WIDEST(loaded);
                total += is_checked ? loaded[0] : 0;
            }
    if (is_checked && total != length * (length + 1) / 2)
        fail("the read test did not see every word");
}

/* A core's prefetcher follows each stream only so far ahead, so several can draw more than one. */
static void read_one_stream(int64_t rounds) {
    read_in(1, rounds, 0);
}

static void read_four_streams(int64_t rounds) {
    read_in(4, rounds, 0);
}

static void read_eight_streams(int64_t rounds) {
    read_in(8, rounds, 0);
}

/* Through volatile, so that no compiler puts memcpy in its place or merges rounds. */
static void copy(int64_t rounds) {
    volatile Reals *to = array(0), *from = array(1);
    const size_t end = length;
    for (int64_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < end; i += UNROLL)
#pragma GCC unroll 8
            for (size_t k = 0; k < UNROLL; k++) {
                Reals loaded = from[i + k];
                KEEP_WIDEST(loaded);
                to[i + k] = loaded;
            }
}

static void triad(int64_t rounds) {
    volatile Reals *a = array(0), *b = array(1), *c = array(2);
    const size_t end = length;
    for (int64_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < end; i += UNROLL)
#pragma GCC unroll 8
            for (size_t k = 0; k < UNROLL; k++) {
                Reals sum = b[i + k] + FACTOR * c[i + k];
                KEEP_WIDEST(sum);
                a[i + k] = sum;
            }
}

/* Array n holds n × i, and the first must end as `multiple` × i. */
static void measure_stores(const char *name, size_t bytes, int arrays, Rounds *work, double multiple) {
    const double gigabytes = split_into((size_t)arrays);
#pragma omp parallel
    for (int index = 0; index < arrays; index++) {
        Reals *reals = array(index);
        for (size_t i = 0; i < length; i++)
            reals[i] = (Reals){0} + (double)index * (double)i;
    }
    note_figure(name, (double)bytes, gigabytes / best_round_s(work));
#pragma omp parallel
    {
        const Reals *result = array(0);
        for (size_t i = 0; i < length; i++)
            if (result[i][1] != multiple * (double)i)
                fail("the %s test gave a wrong result", name);
    }
}

void measure_bandwidth(size_t bytes) {
    own_bytes = bytes / (size_t)omp_get_max_threads();
    /* No page is shared by two threads, which may sit on different NUMA nodes. */
    stride = round_up(own_bytes + 3 * PAGE, HUGE_PAGE);
    block = fresh_block(stride * (size_t)omp_get_max_threads());
    const double gigabytes = split_into(1);
#pragma omp parallel
    {
        Words *words = array(0);
        for (size_t i = 0; i < length; i++)
            words[i] = (Words){0} + (i + 1);
        read_in(1, 1, 1);
        read_in(4, 1, 1);
        read_in(8, 1, 1);
    }
    const double several_s = fmin(best_round_s(read_four_streams), best_round_s(read_eight_streams));
    note_figure("read", (double)bytes, gigabytes / fmin(best_round_s(read_one_stream), several_s));
    measure_stores("copy", bytes, 2, copy, 1);
    measure_stores("triad", bytes, 3, triad, 1 + 2 * FACTOR);
}

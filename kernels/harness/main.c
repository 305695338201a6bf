/* Times one kernel once.
 *
 *     PROGRAM (grid N | file PATH) MEMORY_BYTES WINDOW_SECONDS CPU...
 *
 * Runs one thread on each CPU. If the result is right, prints one line of JSON and keeps its data until stdin closes,
 * so that the caller can see where the pages lie. Otherwise says why on stderr and exits with 1. */
#define _GNU_SOURCE
#include "harness.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FIRST_CPU_ARGUMENT = 5 };
/* The part of the window that the last round of the warm-up must fill. */
static const double WARM_UP_SHARE = 0.1;

typedef struct {
    int64_t calls, start_ns, end_ns;
} Window;

static int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static double seconds(Window window) {
    return 1e-9 * (double)(window.end_ns - window.start_ns);
}

static double conversion_s;

void convert(const Csr *a, Split split) {
    if (!convert_for_tuned)
        return;
    const int64_t start_ns = now_ns();
    convert_for_tuned(a, split);
    conversion_s = seconds((Window){1, start_ns, now_ns()});
}

static Window time_calls(int64_t calls) {
    const int64_t start_ns = now_ns();
    for (int64_t call = 0; call < calls; call++)
        case_call();
    return (Window){calls, start_ns, now_ns()};
}

/* Returns the number of calls that fill the window. */
static int64_t warm_up(double window_s) {
    case_call();
    Window trial = time_calls(1);
    while (seconds(trial) < WARM_UP_SHARE * window_s)
        trial = time_calls(2 * trial.calls);
    return 1 + (int64_t)(window_s / seconds(trial) * (double)trial.calls);
}

static void pin_threads(int threads, char **cpus) {
    omp_set_dynamic(0);
    omp_set_num_threads(threads);
#pragma omp parallel
    {
        if (omp_get_num_threads() != threads)
            fail("OpenMP started %d of %d threads", omp_get_num_threads(), threads);
        const int cpu = atoi(cpus[omp_get_thread_num()]);
        const size_t size = CPU_ALLOC_SIZE(cpu + 1);
        cpu_set_t *set = allocate(1, size);
        CPU_SET_S(cpu, size, set);
        if (sched_setaffinity(0, size, set) != 0)
            fail("cannot pin a thread to CPU %d: %s", cpu, strerror(errno));
    }
}

/* OpenMP does not promise to keep its threads, nor to leave them where they are. */
static void expect_pinned(char **cpus) {
#pragma omp parallel
    {
        const int cpu = atoi(cpus[omp_get_thread_num()]), found = sched_getcpu();
        if (found != cpu)
            fail("a thread that was pinned to CPU %d is on CPU %d", cpu, found);
    }
}

int main(int count, char **arguments) {
    if (count <= FIRST_CPU_ARGUMENT)
        fail("usage: %s (grid N | file PATH) MEMORY_BYTES WINDOW_SECONDS CPU...", arguments[0]);
    const int is_file = strcmp(arguments[1], "file") == 0;
    limit_memory(atof(arguments[3]));
    pin_threads(count - FIRST_CPU_ARGUMENT, arguments + FIRST_CPU_ARGUMENT);
    case_prepare(is_file ? (Source){arguments[2], 0} : (Source){NULL, atoi(arguments[2])});

    const Window window = time_calls(warm_up(atof(arguments[4])));

    expect_pinned(arguments + FIRST_CPU_ARGUMENT);
    case_check();
    const Work work = case_work();
    printf("{\"calls\": %" PRId64 ", \"start_ns\": %" PRId64 ", \"end_ns\": %" PRId64
           ", \"flops\": %.0f, \"bytes\": %.0f, \"matrix_bytes\": %.0f, \"conversion_s\": %.9f}\n",
           window.calls, window.start_ns, window.end_ns, work.flops, work.bytes, work.matrix_bytes, conversion_s);
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}

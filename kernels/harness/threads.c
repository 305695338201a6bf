/* Pinned threads, the clock, and the wait after a report. */
#define _GNU_SOURCE
#include "harness.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

void pin_threads(int threads, char **cpus) {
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
void expect_pinned(char **cpus) {
#pragma omp parallel
    {
        const int cpu = atoi(cpus[omp_get_thread_num()]), found = sched_getcpu();
        if (found != cpu)
            fail("a thread that was pinned to CPU %d is on CPU %d", cpu, found);
    }
}

void hold_until_released(void) {
    fflush(stdout);
    while (getchar() != EOF) {
    }
}

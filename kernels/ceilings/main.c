/*     ceilings (bandwidth | latency | peak) WINDOWS BYTES,BYTES,... CPU...
 *
 * Runs one thread on each CPU, and prints [[name, x, value], ...] on one line. */
#define _GNU_SOURCE
#include "ceilings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_CPU_ARGUMENT = 4, HUGE_PAGE = 2 << 20 };
static const double WINDOW_S = 0.01;
static int windows;

static double time_rounds(Rounds *work, int64_t rounds) {
    const int64_t start_ns = now_ns();
#pragma omp parallel
    work(rounds);
    return 1e-9 * (double)(now_ns() - start_ns);
}

double best_round_s(Rounds *work) {
    int64_t rounds = 1;
    /* Asked twice, since one interruption would otherwise leave the window too short. */
    while (time_rounds(work, rounds) < WINDOW_S || time_rounds(work, rounds) < WINDOW_S)
        rounds *= 2;
    double best = HUGE_VAL;
    for (int window = 0; window < windows; window++)
        best = fmin(best, time_rounds(work, rounds));
    return best / (double)rounds;
}

char *fresh_block(size_t bytes) {
    static char *mapping;
    static size_t mapped;
    if (mapping)
        munmap(mapping, mapped);
    mapped = bytes + 2 * HUGE_PAGE;
    mapping = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        fail("cannot map %zu bytes: %s", mapped, strerror(errno));
    madvise(mapping, mapped, MADV_HUGEPAGE);
    return mapping + (-(uintptr_t)mapping & (HUGE_PAGE - 1));
}

void print_figure(const char *name, double x, double value) {
    static int printed;
    printf("%s[\"%s\", %.0f, %.5g]", printed++ ? ", " : "", name, x, value);
}

int main(int count, char **arguments) {
    if (count <= FIRST_CPU_ARGUMENT)
        fail("usage: %s (bandwidth | latency | peak) WINDOWS BYTES,BYTES,... CPU...", arguments[0]);
    windows = atoi(arguments[2]);
    pin_threads(count - FIRST_CPU_ARGUMENT, arguments + FIRST_CPU_ARGUMENT);
    putchar('[');
    if (strcmp(arguments[1], "peak") == 0)
        measure_peak();
    for (char *size = strtok(arguments[3], ","); size; size = strtok(NULL, ","))
        (strcmp(arguments[1], "latency") == 0 ? measure_latency : measure_bandwidth)(strtoull(size, NULL, 10));
    expect_pinned(arguments + FIRST_CPU_ARGUMENT);
    puts("]");
    hold_until_released();
    return 0;
}

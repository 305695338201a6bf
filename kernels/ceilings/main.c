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

enum { FIRST_CPU_ARGUMENT = 4, HUGE_PAGE = 2 << 20, PASSES = 3, MOST_FIGURES = 192 };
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

static struct {
    const char *name;
    double x, value;
} figures[MOST_FIGURES];
static int noted;

void note_figure(const char *name, double x, double value) {
    if (noted == MOST_FIGURES)
        fail("there are too many sizes");
    figures[noted].name = name;
    figures[noted].x = x;
    figures[noted].value = fmax(figures[noted].value, value);
    noted++;
}

int main(int count, char **arguments) {
    if (count <= FIRST_CPU_ARGUMENT)
        fail("usage: %s (bandwidth | latency | peak) WINDOWS BYTES,BYTES,... CPU...", arguments[0]);
    const int is_latency = strcmp(arguments[1], "latency") == 0, repeats = atoi(arguments[2]);
    pin_threads(count - FIRST_CPU_ARGUMENT, arguments + FIRST_CPU_ARGUMENT);
    /* A rate's windows lie seconds apart, so that one disturbance cannot spoil them all. */
    const int passes = is_latency ? 1 : repeats < PASSES ? repeats : PASSES;
    for (int pass = 0; pass < passes; pass++) {
        windows = (repeats + pass) / passes;
        noted = 0;
        if (strcmp(arguments[1], "peak") == 0)
            measure_peak();
        for (char *size = arguments[3]; *size; size += *size == ',')
            (is_latency ? measure_latency : measure_bandwidth)(strtoull(size, &size, 10));
    }
    expect_pinned(arguments + FIRST_CPU_ARGUMENT);
    for (int i = 0; i < noted; i++)
        printf("%s[\"%s\", %.0f, %.4g]", i ? ", " : "[", figures[i].name, figures[i].x, figures[i].value);
    puts("]");
    hold_until_released();
    return 0;
}

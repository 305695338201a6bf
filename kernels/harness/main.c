/* Times one kernel once.
 *
 *     PROGRAM (grid N | file PATH) MEMORY_BYTES WINDOW_SECONDS CPU...
 *
 * Runs one thread on each CPU. If the result is right, prints one line of JSON and keeps its data until stdin closes,
 * so that the caller can see where the pages lie. Otherwise says why on stderr and exits with 1. */
#include "harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { FIRST_CPU_ARGUMENT = 5 };
/* The part of the window that the last round of the warm-up must fill. */
static const double WARM_UP_SHARE = 0.1;

typedef struct {
    int64_t calls, start_ns, end_ns;
} Window;

static double seconds(Window window) {
    return 1e-9 * (double)(window.end_ns - window.start_ns);
}

static double conversion_s;
char tuned_choice[64];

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

/* The kernel tells a sampler of each name that a thread takes, in order with its samples. */
static void tell_sampler(const char *mark) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, mark);
    prctl(PR_SET_NAME, name);
}

/* Returns the number of calls that fill the window. */
static int64_t warm_up(double window_s) {
    case_call();
    Window trial = time_calls(1);
    while (seconds(trial) < WARM_UP_SHARE * window_s)
        trial = time_calls(2 * trial.calls);
    return 1 + (int64_t)(window_s / seconds(trial) * (double)trial.calls);
}

int main(int count, char **arguments) {
    if (count <= FIRST_CPU_ARGUMENT)
        fail("usage: %s (grid N | file PATH) MEMORY_BYTES WINDOW_SECONDS CPU...", arguments[0]);
    const int is_file = strcmp(arguments[1], "file") == 0;
    limit_memory(atof(arguments[3]));
    pin_threads(count - FIRST_CPU_ARGUMENT, arguments + FIRST_CPU_ARGUMENT);
    case_prepare(is_file ? (Source){arguments[2], 0} : (Source){NULL, atoi(arguments[2])});

    const int64_t calls = warm_up(atof(arguments[4]));
    tell_sampler("looplens-begin");
    const Window window = time_calls(calls);
    tell_sampler("looplens-end");

    expect_pinned(arguments + FIRST_CPU_ARGUMENT);
    case_check();
    const Work work = case_work();
    printf("{\"calls\": %" PRId64 ", \"start_ns\": %" PRId64 ", \"end_ns\": %" PRId64
           ", \"flops\": %.0f, \"bytes\": %.0f, \"matrix_bytes\": %.0f, \"conversion_s\": %.9f"
           ", \"choice\": \"%s\"}\n",
           window.calls, window.start_ns, window.end_ns, work.flops, work.bytes, work.matrix_bytes, conversion_s,
           tuned_choice);
    hold_until_released();
    return 0;
}

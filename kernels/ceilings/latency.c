/* The nanoseconds of a load whose address the load before it gave, in one random cycle through all cache lines. */
#include "ceilings.h"

enum { LINE_BYTES = 64, LOADS_IN_A_ROUND = 1024 };

typedef union Line {
    union Line *volatile next;
    char whole[LINE_BYTES];
} Line;

/* Each window goes on where the last one stopped, so that none finds its lines still cached. */
static Line *position;

static void chase(int64_t rounds) {
    Line *at = position;
    for (int64_t load = 0; load < rounds * LOADS_IN_A_ROUND; load++)
        at = at->next;
    position = at;
}

void measure_latency(size_t bytes) {
    Line *lines = (Line *)fresh_block(bytes);
    const size_t count = bytes / sizeof(Line);
    for (size_t i = 0; i < count; i++)
        lines[i].next = &lines[i];
    /* Sattolo's shuffle, which leaves a single cycle. */
    for (size_t i = count - 1; i > 0; i--) {
        Line *other = &lines[(size_t)(seeded(1, (Index)i) * (double)i)], *next = other->next;
        other->next = lines[i].next;
        lines[i].next = next;
    }
    size_t lap = 1;
    for (position = lines->next; position != lines; position = position->next)
        lap++;
    if (lap != count)
        fail("the chain holds %zu of %zu lines", lap, count);
    note_figure("latency", (double)bytes, best_round_s(chase) / LOADS_IN_A_ROUND * 1e9);
}

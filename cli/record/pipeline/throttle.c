#include "record/pipeline/throttle.h"

// No function is brief every time on a real machine: caches miss and interrupts strike. So calls
// are judged in rounds, which must be brief on average, with few overruns and none by far. After
// one that did, a round must also last so long that a function which is slow now and then fails it,
// while interrupts seldom spoil it. The first calls are excused, as they find nothing in the
// caches.
enum { ROUND_CALLS = 1000, COLD_CALLS = 8, LONG_ROUND_NS = 1000000 };
enum { FAR_FACTOR = 100, OVERRUN_PERCENT = 10 };

// `own_ns` is `total_ns` without the tracer's part.
static void judge(struct throttle *throttle, uint32_t function, uint64_t total_ns, uint64_t own_ns,
                  struct code_map *code_map)
{
    struct throttle_stats *stats = VEC_AT(&throttle->stats, function);
    if (stats->warmth < COLD_CALLS) {
        stats->warmth++;
        return;
    }
    if (own_ns / FAR_FACTOR >= throttle->limit_ns) {
        *stats = (struct throttle_stats){.warmth = COLD_CALLS, .has_lapsed = true};
        return;
    }
    stats->overruns += own_ns >= throttle->limit_ns;
    stats->total_ns += total_ns;
    stats->own_ns += own_ns;
    if (++stats->calls < ROUND_CALLS || (stats->has_lapsed && stats->total_ns < LONG_ROUND_NS))
        return;
    if (stats->overruns * 100 <= stats->calls * OVERRUN_PERCENT &&
        stats->own_ns / stats->calls < throttle->limit_ns)
        code_map_stop_timing(code_map, function);
    stats->calls = stats->overruns = stats->total_ns = stats->own_ns = 0;
}

void throttle_observe(struct throttle *throttle, struct stopwatches *stopwatches,
                      const event_vec *events, struct code_map *code_map)
{
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        if (event_opens(event->kind)) {
            VEC_PUSH(&stopwatches->open,
                     {.start_ns = event->run_ns,
                      .calls_before = stopwatches->calls++,
                      .function = code_map_original(code_map, event->function)});
            continue;
        }
        struct stopwatch call = stopwatches->open.items[--stopwatches->open.count];
        uint64_t total_ns = event->run_ns - call.start_ns;
        uint64_t tracer_ns =
            (2 * (stopwatches->calls - call.calls_before) - 1) * throttle->call_cost_ns / 2;
        // The cost is an estimate, whose error would add up in a call with many others in it.
        judge(throttle, call.function, total_ns,
              MAX(total_ns - MIN(tracer_ns, total_ns), total_ns / 4), code_map);
    }
}

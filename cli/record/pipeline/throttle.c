#include "record/pipeline/throttle.h"

// No function is brief every time on a real machine: caches miss and interrupts strike. So calls
// are judged in rounds, which must be brief on average, with few overruns and none by far. After
// one that did, a round must also last so long that a function which is slow now and then fails it,
// while interrupts seldom spoil it. The first calls are excused, as they find nothing in the
// caches.
enum { ROUND_CALLS = 1000, COLD_CALLS = 8, LONG_ROUND_NS = 1000000 };
enum { FAR_FACTOR = 100, OVERRUN_PERCENT = 10 };

// `own_ns` is `total_ns` without the tracer's part.
static void judge(struct brevity *brevity, uint32_t function, uint64_t total_ns, uint64_t own_ns,
                  struct catalog *catalog)
{
    struct habit *habit = VEC_AT(&brevity->habits, function);
    if (habit->warmth < COLD_CALLS) {
        habit->warmth++;
        return;
    }
    if (own_ns / FAR_FACTOR >= brevity->limit_ns) {
        *habit = (struct habit){.warmth = COLD_CALLS, .has_lapsed = true};
        return;
    }
    habit->overruns += own_ns >= brevity->limit_ns;
    habit->total_ns += total_ns;
    habit->own_ns += own_ns;
    if (++habit->calls < ROUND_CALLS || (habit->has_lapsed && habit->total_ns < LONG_ROUND_NS))
        return;
    if (habit->overruns * 100 <= habit->calls * OVERRUN_PERCENT &&
        habit->own_ns / habit->calls < brevity->limit_ns)
        catalog_stop_timing(catalog, function);
    habit->calls = habit->overruns = habit->total_ns = habit->own_ns = 0;
}

void brevity_watch(struct brevity *brevity, struct stopwatches *stopwatches,
                   const event_vec *events, struct catalog *catalog)
{
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        if (event_opens(event->kind)) {
            VEC_PUSH(&stopwatches->open, {event->run_ns, stopwatches->calls++, event->function});
            continue;
        }
        struct stopwatch call = stopwatches->open.items[--stopwatches->open.count];
        uint64_t total_ns = event->run_ns - call.start_ns;
        uint64_t tracer_ns =
            (2 * (stopwatches->calls - call.calls_before) - 1) * brevity->call_cost_ns / 2;
        // The cost is an estimate, whose error would add up in a call with many others in it.
        judge(brevity, call.function, total_ns,
              MAX(total_ns - MIN(tracer_ns, total_ns), total_ns / 4), catalog);
    }
}

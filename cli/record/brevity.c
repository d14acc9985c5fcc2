#include "record/brevity.h"

// A function needs a streak of brief calls. Each call that was far from brief doubles the length
// that it needs, so one that is slow now and then stays timed, while an interrupt only delays the
// verdict. Its first calls are excused, as they find nothing in the caches.
enum { STREAK_CALLS = 500, COLD_CALLS = 8, FAR_FACTOR = 10, LAPSE_LIMIT = 40 };

static void judge(struct brevity *brevity, uint32_t function, uint64_t own_ns,
                  struct catalog *catalog)
{
    struct habit *habit = VEC_AT(&brevity->habits, function);
    habit->calls += habit->calls <= COLD_CALLS;
    habit->streak = own_ns < brevity->limit_ns ? habit->streak + 1 : 0;
    habit->lapses += own_ns / FAR_FACTOR >= brevity->limit_ns && habit->calls > COLD_CALLS &&
                     habit->lapses < LAPSE_LIMIT;
    if (habit->streak == (uint64_t)STREAK_CALLS << habit->lapses)
        catalog_stop_timing(catalog, function);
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
        judge(brevity, call.function, MAX(total_ns - MIN(tracer_ns, total_ns), total_ns / 4),
              catalog);
    }
}

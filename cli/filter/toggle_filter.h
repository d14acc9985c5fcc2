// Lets a thread's events through only while tracing is on, in a recording or in a view. It is given
// all of them, so the calls that are open when it is turned on are known.
#pragma once

#include "filter/rules.h"
#include "trace/event.h"

// For all threads of all processes. A zeroed one is on.
struct toggles {
    count_vec times_ns; // Each is a change, and the first is to off.
    bool is_finished;
};

void toggles_add(struct toggles *toggles, enum toggle toggle, uint64_t time_ns);

static inline bool toggles_are_on(const struct toggles *toggles)
{
    return toggles->times_ns.count % 2 == 0;
}

static inline bool toggles_are_on_at(const struct toggles *toggles, uint64_t time_ns)
{
    const count_vec *times = &toggles->times_ns;
    return PARTITION_POINT(i, 0, times->count, times->items[i] <= time_ns) % 2 == 0;
}

// A zeroed one is ready for a thread's first event. Later, set `open` and `previous`.
struct toggle_filter {
    size_t toggle_count; // Those that it has made. It is off if that is odd.
    event_vec open;
    struct event previous;
    uint64_t unsaid[LIMIT_COUNTERS]; // Counter values that came while it was off.
};

// Appends what passes of the thread's next event.
void toggle_filter_take(struct toggle_filter *filter, const struct toggles *toggles,
                        const struct event *event, event_vec *passed);

// Lets a thread's events through only while recording is on. The runtime goes on reporting them, so
// the calls that are open when it is turned on are known.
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

// A zeroed one is ready for a thread's first event. Later, set `open` and `previous`.
struct toggle_filter {
    size_t toggle_count; // Those that it has made. It is off if that is odd.
    event_vec open;
    struct event previous;
    uint64_t unsaid[LIMIT_COUNTERS]; // Counter values that came while it was off.
};

// Replaces `passed`. Calls that have a trigger add their toggles.
void toggle_filter_apply(struct toggle_filter *filter, struct toggles *toggles,
                         const struct filter_rules *rules, const event_vec *events,
                         event_vec *passed);

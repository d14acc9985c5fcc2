// Clips one thread's events to a range of time, both ends included.
#pragma once

#include "trace/event.h"

struct time_range {
    uint64_t from_ns;
    uint64_t to_ns;
    bool no_outer; // Leave out the calls that are open at the start, or begin at the very end.
    enum { RANGE_BEFORE, RANGE_INSIDE, RANGE_AFTER } phase;
    event_vec open;
    size_t outer_count; // How many of those are left out.
    struct event previous;
};

void time_range_init(struct time_range *clip, uint64_t from_ns, uint64_t to_ns, bool no_outer);
// Replaces `clipped`. Calls open at the start come as EVENT_CARRY, those at the end as EVENT_CUT.
void time_range_apply(struct time_range *clip, const event_vec *events, event_vec *clipped);

void time_range_fini(struct time_range *clip);

// Clips one thread's events to a range of time, both ends included.
#pragma once

#include "trace/event.h"

// Set the first three, and zero the rest.
struct window {
    uint64_t from_ns;
    uint64_t to_ns;
    bool no_outer; // Leave out the calls that are open at the start, or begin at the very end.
    enum { WINDOW_BEFORE, WINDOW_INSIDE, WINDOW_AFTER } phase;
    event_vec open;
    size_t outer_count; // How many of those are left out.
    struct event previous;
};

// Replaces `clipped`. Calls open at the start come as EVENT_CARRY, those at the end as EVENT_CUT.
void window_apply(struct window *window, const event_vec *events, event_vec *clipped);

void window_fini(struct window *window);

// What happens on one thread. Every stage, from the recorder to the views, passes these along.
// They nest strictly: each closing event belongs to the latest open call.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

enum event_kind {
    EVENT_RETURN,
    EVENT_ENTER,      // The only kind that counts as a call.
    EVENT_UNWIND,     // Left by a jump, an exception or a switch of stacks.
    EVENT_RESUME,     // Open again after a switch of stacks, or in a forked child.
    EVENT_CUT,        // Still open where reading stops. Never in the file.
    EVENT_CARRY,      // Already open where reading starts. Never in the file.
    EVENT_UNFINISHED, // Still open when its thread ended.
};

static inline bool event_opens(enum event_kind kind)
{
    return kind & 1;
}

// What is unusual about a call that opens or closes this way, or NULL.
static inline const char *event_remark(enum event_kind kind)
{
    static const char *const remarks[] = {
        [EVENT_UNWIND] = "left without returning",
        [EVENT_RESUME] = "resumed",
        [EVENT_CUT] = "ends later",
        [EVENT_CARRY] = "began earlier",
        [EVENT_UNFINISHED] = "unfinished",
    };
    return remarks[kind];
}

struct event {
    uint64_t time_ns;    // CLOCK_MONOTONIC.
    uint64_t run_ns;     // A clock of the thread's that stands still while the tracer holds it up.
    uint32_t function;   // For opening events.
    uint32_t kind : 8;   // An enum event_kind.
    uint32_t stack : 24; // Links an EVENT_UNWIND to a later EVENT_RESUME, or is 0.
};

typedef VEC(struct event) event_vec;

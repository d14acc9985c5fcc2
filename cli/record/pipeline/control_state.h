// What the program, its triggers and `ftrace-c ctl` have asked of the recording so far.
#pragma once

#include "filter/toggle_filter.h"
#include "record/pipeline/throttle.h"

struct control_state {
    struct toggles toggles;
    struct throttle throttle;
    _Atomic bool wants_snapshot;
    // ftrace_stop() may come without warning. Only then do threads pay for a toggle filter, and
    // have their raw events taken in time order.
    bool uses_toggles;
};

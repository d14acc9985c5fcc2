// What a recording may have besides the program's own calls, and when it is on.
#pragma once

#include <ftrace-c/session.h>

#include "console/options.h"

struct extra_options {
    bool libcalls;
    bool nested_libcalls;
    bool heap;
    bool starts_off;
    uint8_t signal_toggles[SIGNAL_LIMIT]; // An enum toggle for each.
};

extern const struct option_group extra_option_group;

bool extras_catch_signals(const struct extra_options *options);

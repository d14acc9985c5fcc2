// One entry, exit or wait, as timeline views see it. A wait has its start and its length.
#pragma once

#include "trace/event.h"

struct step {
    uint64_t time_ns;
    uint64_t total_ns; // For a closing step. After folding, the sum over all that it stands for.
    uint64_t repeats;  // For an opening step: how many identical calls in a row it stands for.
    uint64_t *counts;  // For a closing step: its totals by measure, summed likewise; or NULL.
    uint32_t function;
    uint32_t depth;
    uint32_t thread;
    uint32_t kind; // An enum event_kind.
};

typedef VEC(struct step) step_vec;

// What the hooks add to hardware counters: see struct hook_costs.
#pragma once

#include "counters/counters.h"

// Measures that, unless it is known. Then it ends the hold.
void costs_end_hook(const struct counters_hold *hold);

static inline void costs_end_hook_if(const struct counters_hold *hold)
{
    if (this_thread.counters)
        costs_end_hook(hold);
}

// The first statement of a hook's slow path, all of which the counters then leave out.
#define WHOLE_HOOK(point)                                                                          \
    __attribute__((cleanup(costs_end_hook_if))) struct counters_hold hold_ = {.at = (point)};      \
    if (this_thread.counters)                                                                      \
    counters_hold(&hold_)

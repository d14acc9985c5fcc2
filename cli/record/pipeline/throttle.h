// For --adaptive: finds the functions that are always brief, and has the runtime stop timing them.
#pragma once

#include "record/code/code_map.h"

struct throttle {
    uint64_t limit_ns;
    uint64_t call_cost_ns;
    VEC(struct throttle_stats {
        uint64_t calls; // In this round.
        uint64_t overruns;
        uint64_t total_ns;
        uint64_t own_ns;
        uint32_t warmth; // Calls so far, up to a few.
        bool has_lapsed; // It has had a call that was far from brief.
    }) stats;            // By the runtime's id.
};

static inline void throttle_init(struct throttle *throttle, uint64_t limit_ns,
                                 uint64_t call_cost_ns)
{
    *throttle = (struct throttle){.limit_ns = limit_ns, .call_cost_ns = call_cost_ns};
}

// One thread's open calls. A zeroed one is ready.
struct stopwatches {
    VEC(struct stopwatch {
        uint64_t start_ns;
        uint64_t calls_before;
        uint32_t function;
    }) open;
    uint64_t calls;
};

// The events have the runtime's ids.
void throttle_observe(struct throttle *throttle, struct stopwatches *stopwatches,
                      const event_vec *events, struct code_map *code_map);

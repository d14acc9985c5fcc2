// For --adaptive: finds the functions that are always brief, and has the runtime stop timing them.
#pragma once

#include "record/catalog.h"

// Set the first two, and zero the rest.
struct brevity {
    uint64_t limit_ns;
    uint64_t call_cost_ns;
    VEC(struct habit {
        uint64_t streak; // Brief calls in a row.
        uint32_t calls;  // Up to a few.
        uint32_t lapses; // Calls that were far from brief.
    }) habits;           // By the runtime's id.
};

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
void brevity_watch(struct brevity *brevity, struct stopwatches *stopwatches,
                   const event_vec *events, struct catalog *catalog);

// The walker's part for measures: turns one thread's marks into counts for each call.
#pragma once

#include "query/metrics.h"
#include "trace/event.h"

struct gauge {
    size_t width; // How many measures there are. With none, nothing else here is used.
    const struct measures *measures;
    bool keeps_waits; // Then the caller must look out for those marks.
    uint64_t readings[LIMIT_COUNTERS];
    uint64_t waited_ns[2];     // In the marks, blocked and pre-empted.
    const struct event *batch; // The first of the latest events.
    count_vec rows;            // For each of those, where every measure stood.
    count_vec frames; // For the thread and each open call: that row, then its callees' totals.

    // Of the call that closed last. If it was not `counted`, its own share of each counter goes to
    // its caller: the total is then its callees', and the self count is 0.
    uint64_t total[LIMIT_COUNTERS];
    uint64_t self[LIMIT_COUNTERS];
    bool counted;
};

void gauge_init(struct gauge *gauge, const struct measures *measures);
void gauge_fini(struct gauge *gauge);

// Takes the marks out of the next events.
void gauge_take_marks(struct gauge *gauge, event_vec *events);

// Where each measure stood at one of those events.
static inline const uint64_t *gauge_readings(const struct gauge *gauge, const struct event *event)
{
    return gauge->rows.items + (event - gauge->batch) * gauge->width;
}

void gauge_open(struct gauge *gauge, const struct event *event);
void gauge_close(struct gauge *gauge, const struct event *event, uint32_t function,
                 uint64_t total_ns);

// The last call's totals, with COUNT_UNKNOWN for those that were not read in it.
void gauge_known_totals(const struct gauge *gauge, uint64_t *totals);

// The sums over the thread's outermost calls.
static inline const uint64_t *gauge_of_thread(const struct gauge *gauge)
{
    return gauge->frames.items + gauge->width;
}

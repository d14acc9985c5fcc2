// The walker's part for metrics: turns one thread's marks into counts for each call.
#pragma once

#include "query/metrics.h"
#include "trace/event.h"

struct counter_deltas {
    size_t width; // How many metrics there are. With none, nothing else here is used.
    const struct metrics *metrics;
    bool keeps_waits;    // Then the caller must look out for those marks.
    bool hides_waits[2]; // Whatever that says: blocked, and pre-empted.
    uint64_t counter_values[LIMIT_COUNTERS];
    uint64_t waited_ns[2];     // In the marks, blocked and pre-empted.
    const struct event *batch; // The first of the latest events.
    count_vec rows;            // For each of those, where every metric stood.
    count_vec frames; // For the thread and each open call: that row, then its callees' totals.

    // Of the call that closed last. If it was not `counted`, its own share of each counter goes to
    // its caller: the total is then its callees', and the self count is 0.
    uint64_t total[LIMIT_COUNTERS];
    uint64_t self[LIMIT_COUNTERS];
    bool counted;
};

void counter_deltas_init(struct counter_deltas *deltas, const struct metrics *metrics);
void counter_deltas_fini(struct counter_deltas *deltas);

// Takes the marks out of the next events.
void counter_deltas_take_marks(struct counter_deltas *deltas, event_vec *events);

// Where each metric stood at one of those events.
static inline const uint64_t *counter_deltas_values(const struct counter_deltas *deltas,
                                                    const struct event *event)
{
    return deltas->rows.items + (event - deltas->batch) * deltas->width;
}

void counter_deltas_open(struct counter_deltas *deltas, const struct event *event);
void counter_deltas_close(struct counter_deltas *deltas, const struct event *event,
                          uint32_t function, uint64_t total_ns);

// A count of the call that closed last, or COUNT_UNKNOWN if it was not read there.
static inline uint64_t counter_deltas_count(const struct counter_deltas *deltas, size_t metric,
                                            enum extent_kind extent)
{
    if (!deltas->counted && !deltas->metrics->items[metric].is_state)
        return COUNT_UNKNOWN;
    return extent == OF_TOTAL ? deltas->total[metric] : deltas->self[metric];
}

// The sums over the thread's outermost calls.
static inline const uint64_t *counter_deltas_of_thread(const struct counter_deltas *deltas)
{
    return deltas->frames.items + deltas->width;
}

// Calls and times for each row and each thread, in memory that does not grow with the trace.
#pragma once

#include "analysis/histogram.h"
#include "analysis/rows.h"

struct totals {
    uint64_t calls;
    uint64_t total_ns; // Of outermost calls only, so recursion is not counted twice.
    uint64_t self_ns;
    uint64_t calls_made;
    uint64_t counted_calls; // Those of `calls` that were not timed.
    uint64_t *counts;       // By metric: the totals, then the self counts. NULL if there are none.
    uint32_t open;          // While walking.
    bool counted;           // Counters were read in it; see --count-in.
    bool seen;              // Also for a call that began before the range, or before a fork.
    bool untimed;           // Its times are not known; see query_is_untimed().
};

// COUNT_UNKNOWN also for a counter that was not read there.
static inline uint64_t totals_count(const struct totals *totals, const struct metrics *metrics,
                                    size_t metric, enum extent_kind extent)
{
    bool was_read = !totals->untimed && (totals->counted || metrics->items[metric].is_state);
    return was_read ? totals->counts[extent * metrics->count + metric] : COUNT_UNKNOWN;
}

struct histograms {
    struct histogram total;
    struct histogram self;
};

struct profile {
    size_t row_count;
    struct totals *rows;
    struct histograms *histograms; // By row, if they were asked for.
    struct totals *threads;        // By thread id.
    struct totals all;
    uint64_t *counts; // Those of all the above.
};

void profile_init(struct profile *profile, const struct query *query, const struct rows *rows,
                  bool with_histograms);
// With a row for each function, and no histograms.
void profile_init_plain(struct profile *profile, const struct query *query);
void profile_fini(struct profile *profile);

// Applies the filters to one thread's events, while recording and while reading.
//
// A call is kept if scope_enter() shows it, it lasts at least the minimum time and, with -C, it is
// or encloses a goal that lasts that long. Opening events are held back until that is known.
// A wait is filtered like a call; if it is left out, its time goes into its state's counter.
#pragma once

#include "filter/rules.h"
#include "trace/payloads.h"

struct filter_frame {
    struct event opening;
    uint64_t min_time_ns;
    uint64_t min_size_bytes;
    uint32_t scope;
    bool included; // It is inside a match of -F, or there is no such option.
    bool shown;
    bool wanted; // It is a goal, or there are none.
};

// A zeroed one is ready.
struct filter {
    VEC(struct filter_frame) frames;
    size_t kept_depth; // The frames below this are known to be kept.
    uint64_t counter_values[LIMIT_COUNTERS];
    uint64_t told[LIMIT_COUNTERS];    // The values that have been passed on.
    uint64_t dropped[LIMIT_COUNTERS]; // The time of the waits that were left out.
    count_vec opening_values;         // For each frame, one for each counter.
};

// Replaces `kept` with the events that pass.
void filter_apply(struct filter *filter, const struct filter_rules *rules,
                  const struct payloads *payloads, const event_vec *events, event_vec *kept);

void filter_fini(struct filter *filter);

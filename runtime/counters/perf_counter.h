// One perf event of one thread.
#pragma once

#include "base/thread_state.h"

// A zeroed one is closed.
struct perf_counter {
    struct counter_guard guard;
    const struct perf_counter_spec *spec;
    const struct perf_event_mmap_page *page; // Keeps the event alive without a descriptor.
    uint64_t id;                             // With PERF_COUNTER_READ: tells if `fd` is still ours.
    int fd;
    bool is_off;     // It was not on the CPU when it was last read.
    int group_error; // These two are from the latest read of its group.
    uint64_t group_count;
};

// Opens all of them for the calling thread. Sets `errors`, by counter, for those that fail.
void perf_counters_open(struct perf_counter perf_counters[PERF_COUNTER_LIMIT],
                        const struct perf_counter_specs *specs, uint8_t errors[COUNTER_LIMIT]);

// `mapped` is false in a forked child, which has the descriptor but not the page.
void perf_counter_close(struct perf_counter *perf, bool mapped);

// Adds the count of one of them to `sum`. A group must be read from its leader on.
// Returns 0, ENODEV if it is not on the CPU, or why it is lost.
int perf_counter_read(struct perf_counter perf_counters[PERF_COUNTER_LIMIT], size_t index,
                      const bool *alive, uint64_t *sum);

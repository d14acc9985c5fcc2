// One perf event of one thread.
#pragma once

#include "base/runtime.h"
#include "hooks/thread.h"

// A zeroed one is closed.
struct meter {
    struct watch watch;
    const struct meter_plan *plan;
    const struct perf_event_mmap_page *page; // Keeps the event alive without a descriptor.
    uint64_t id;                             // With METER_READ: tells if `fd` is still ours.
    int fd;
};

// Opens all of them for the calling thread. Sets `errors`, by counter, for those that fail.
void meters_open(struct meter meters[METER_LIMIT], const struct meter_plans *plans,
                 uint8_t errors[COUNTER_LIMIT]);

// `mapped` is false in a forked child, which has the descriptor but not the page.
void meter_close(struct meter *meter, bool mapped);

// Adds its count to `sum`. Returns 0, ENODEV if it is not on the CPU, or another errno if it is
// lost.
int meter_read(const struct meter *meter, const bool *alive, uint64_t *sum);

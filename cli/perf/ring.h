// The reading end of a perf event's mapped ring, under the protocol of perf_event_open(2).
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"

// A zeroed one is closed.
struct perf_ring {
    int fd;
    struct perf_event_mmap_page *page;
    uint64_t head;    // As of perf_ring_refresh().
    byte_vec wrapped; // A copy of a record that the ring's end splits.
};

typedef VEC(struct perf_ring) perf_ring_vec;

// A record's time on this process's CLOCK_MONOTONIC.
uint64_t perf_time_ns(uint64_t record_ns);

// Takes over the descriptor, unless it fails because that many bytes may not be locked.
bool perf_ring_map(struct perf_ring *ring, int fd, size_t data_bytes);
void perf_ring_close(struct perf_ring *ring);

// Looks at how far the kernel has written. False if a record of this size may not have fitted: the
// kernel tells of a loss only with a later record, which may never come.
bool perf_ring_refresh(struct perf_ring *ring, size_t record_bytes);

// The next record, with its fields after it; or NULL. It lasts until the next call of either.
const struct perf_event_header *perf_ring_peek(struct perf_ring *ring);
void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *record);

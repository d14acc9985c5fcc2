// The scheduler's tracepoints, which only root may use: where a thread blocks in the kernel, and
// whom it wakes.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"
#include "perf/ring.h"

struct sched_points {
    struct tracepoint {
        uint64_t id;
        size_t tid_offset; // Of the thread that leaves, or is woken.
    } leaving, waking;
    size_t state_offset;
    size_t flags_offset;
    VEC(count_vec) chains; // The kernel's stacks, innermost first. Number 0 is none.
    struct map by_hash;
};

// False if this user cannot have them. Appends descriptors, as switches_probe() does.
bool sched_points_init(struct sched_points *points, id_vec *fds);
void sched_points_fini(struct sched_points *points);

// Has a thread's samples of both written to a ring of its own. Appends their descriptors.
bool sched_points_follow(const struct sched_points *points, pid_t tid, const struct perf_ring *ring,
                         id_vec *fds);

// Threads have their ids in the kernel's first namespace.
struct sched_sample {
    uint64_t time_ns;
    uint32_t leaving; // One of these two is set, unless an interrupt did the waking.
    uint32_t woken;
    uint32_t chain;
    bool is_uninterruptible;
};

enum { SCHED_SAMPLE_MOST_BYTES = 512 };

struct sched_sample sched_points_read(struct sched_points *points,
                                      const struct perf_event_header *record);

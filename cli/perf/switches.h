// The times at which one thread was off the CPU, from the kernel's records of its context switches.
// The recorder reads them, so they cost the hooks nothing.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"
#include "perf/ring.h"
#include "perf/sched_points.h"

struct wait {
    uint64_t start_ns;
    uint64_t end_ns;
    bool preempted; // Else it blocked.
    // The rest come from the scheduler's tracepoints.
    bool is_uninterruptible;
    uint32_t chain;
    uint32_t woken; // If it is set, this is no wait, but the moment at which it woke that thread.
};

// A zeroed one follows nothing.
struct switches {
    struct perf_ring ring; // Its descriptor is readable when it is half full.
    struct wait current;   // Has no end yet.
    VEC(struct wait) waits;
    size_t taken;
    struct sched_points *points; // Or NULL.
    id_vec point_fds;
    struct sched_sample leaving; // The latest.
    bool overflowed;             // Nothing is known after the last of `waits`.
};

// Fails, with the cause and the fix, if this user cannot follow switches. Appends a descriptor that
// the caller should keep open, which spares the kernel a slow set-up for each thread.
struct error *switches_probe(id_vec *fds);

// `followed` is how many threads are already. `points` may be NULL. Returns 0 or an errno.
int switches_open(struct switches *switches, pid_t tid, size_t followed,
                  struct sched_points *points);
void switches_close(struct switches *switches);

// Moves the kernel's records into `waits`.
void switches_collect(struct switches *switches);

// The first wait that has not been taken, or NULL.
static inline const struct wait *switches_next(const struct switches *switches)
{
    return switches->taken < switches->waits.count ? &switches->waits.items[switches->taken] : NULL;
}

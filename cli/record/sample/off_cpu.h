// For --sample --sched: a thread's times off the CPU, and the stacks that they are charged to.
//
// The kernel tells any user how long a thread was away, but only root where. So the recorder reads
// the stack of a blocked thread from /proc. It misses most brief blocks, and charges those to the
// next brief one that it does catch. A pre-empted thread is charged where it is next sampled.
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "symbols/unwind.h"

// A zeroed one is on the CPU.
struct off_cpu {
    uint64_t since_ns;
    bool is_preempted;
    uint64_t read_ns; // When its stack was read, or 0.
    id_vec functions; // That stack, innermost first. Empty if it was the tracer's.
    uint64_t missed_ns;
    uint64_t preempted_ns;
};

static inline bool off_cpu_wants_stack(const struct off_cpu *it)
{
    return it->since_ns && !it->is_preempted && !it->read_ns;
}

// False unless the thread is blocked, and this user may look at it. `copy` holds the stack.
bool off_cpu_read(pid_t tid, struct stack_sample *sample, byte_vec *copy);

// The thread is back. Gives the time to charge to `functions`, which may be 0.
uint64_t off_cpu_end(struct off_cpu *it, uint64_t time_ns, uint64_t period_ns);

// A thread's counters, less what the tracer itself causes.
//
// Counter values are running totals, so one that a signal handler repeats or overtakes does no
// harm. The hooks' fast path only checks that no counter has moved.
#pragma once

#include "base/thread_state.h"

// Opens this thread's counters in `*counters`, which is made if it is NULL and stays so if there is
// no memory. Closes those of an earlier thread. Returns the guards for the fast path.
struct counter_guard *counters_open(struct counters **counters);
void counters_close(struct counters *counters);

// Leaves out all that was counted since they were opened, if they have not been read yet.
void counters_restart(void);

// Writes a raw event for each counter that has moved or is newly lost.
void counters_report(bool (*write_event)(enum raw_kind kind, uint64_t body));

// Gives them all up, for a reason. The next report says so.
void counters_lose(int error);

struct counters_mark {
    struct counters *counters; // Or NULL.
    uint64_t values[COUNTER_LIMIT];
};

void counters_mark(struct counters_mark *mark);

// Sets the counters back to a mark.
void counters_rewind(const struct counters_mark *mark);

// Leaves out what is counted from here to the end of the block. Blocks may nest, or never end.
#define UNCOUNTED                                                                                  \
    __attribute__((cleanup(counters_rewind))) struct counters_mark mark_;                          \
    counters_mark(&mark_)

// A thread's counters, less what the tracer itself causes.
//
// Counter values are running totals, so one that a signal handler repeats or overtakes does no
// harm. The hooks' fast path reads the hardware's, and checks that no other has moved.
//
// The hardware's are *corrected*: they stand still for the whole of a hook's slow path, and are set
// back at its end. The others only leave out the steps that could move them.
#pragma once

#include "base/thread_state.h"

// Opens this thread's counters in `*counters`, which is made if it is NULL and stays so if there is
// no memory. Closes those of an earlier thread. Tells the writer how the fast path is to read them.
void counters_open(struct counters **counters, struct ring_writer *writer);
void counters_close(struct counters *counters);

// Leaves out all that was counted since they were opened, if they have not been read yet.
void counters_restart(void);

// Writes a raw event for each counter that has moved or is newly lost.
void counters_report(bool (*write_event)(enum raw_kind kind, uint64_t body));

// Gives them all up, for a reason. The next report says so.
void counters_lose(int error);

struct counters_mark {
    struct counters *counters; // Or NULL.
    unsigned wanted;           // A bit for each counter.
    uint64_t values[COUNTER_LIMIT];
};

void counters_mark(struct counters_mark *mark);

// Sets the counters back to a mark.
void counters_rewind(const struct counters_mark *mark);

// Leaves out what is counted from here to the end of the block. Blocks may nest, or never end.
#define UNCOUNTED                                                                                  \
    __attribute__((cleanup(counters_rewind))) struct counters_mark mark_;                          \
    counters_mark(&mark_)

// ---- For costs.h. The thread must have counters.

struct counters_hold {
    enum reading_point at;
    uint64_t serial; // 0 if nothing is held.
};

// Stops the corrected counters where they were before the hook.
void counters_hold(struct counters_hold *hold);

// Lets them go on from there. The way from here to the program must always be as long.
void counters_release(const struct counters_hold *hold);

bool counters_need_costs(void);

// Makes this thread use them, until its ledger is restored.
void counters_try_costs(const struct hook_costs *costs);

// Makes them the recording's, unless another process was first.
void counters_publish_costs(const struct hook_costs *costs);

// Reads the corrected counters, even while they are held.
void counters_peek(uint64_t values[COUNTER_LIMIT]);

// Turns a raw event's readings into the counters' values, which must be near those that it is
// given.
void counters_sum_readings(const uint64_t *readings, uint64_t values[COUNTER_LIMIT]);

// What the counters have been told so far.
struct counters_ledger {
    uint64_t left_out[COUNTER_LIMIT];
    uint64_t reported[COUNTER_LIMIT];
    uint64_t held[COUNTER_LIMIT];
    bool loss_reported[COUNTER_LIMIT];
    uint64_t hold_count;
    bool is_held;
    const struct hook_costs *trial_costs;
};

void counters_save(struct counters_ledger *ledger);
void counters_restore(const struct counters_ledger *ledger);

// One traced thread: its cells become events, which are filtered, named and encoded.
#pragma once

#include "record/brevity.h"
#include "record/catalog.h"
#include "record/cell.h"
#include "record/clock.h"
#include "record/meters.h"
#include "record/stack.h"
#include "record/switches.h"
#include "record/tallies.h"
#include "trace/encoder.h"

// What all tasks share.
struct pipeline {
    struct clock clock;
    struct catalog catalog;
    struct writer writer;
    struct meters meters;
    struct tails tails;
    struct brevity brevity;
    struct sampler *sampler; // Or NULL. If there is one, it writes the processes and the threads.
    bool sums_are_due;       // In this flush.
    bool has_uncounted_ends;
    size_t followed_threads;            // Those with open switches.
    int loss_causes[COUNTER_LIMIT + 1]; // By counter, and then for the states: an errno, or 0.
    uint32_t thread_count;              // Of those that have had an event.
    uint64_t garbled_cells;
    event_vec kept;
};

struct task {
    struct pipeline *pipeline;
    uint32_t process; // Its id in the trace.
    uint32_t tid;
    char name[THREAD_NAME_BYTES];
    uint64_t name_start; // The first half of a name, until the second comes.
    struct stack stack;
    uint64_t readings[LIMIT_COUNTERS];
    struct switches switches;
    struct tallies tallies;
    struct stopwatches stopwatches;
    struct filter filter;
    struct encoder encoder; // Has no writer until the first event.
    bool leaving;           // Its latest cell announced an exec or an exit.
};

struct task *task_new(struct pipeline *pipeline, struct stack_group *group, uint32_t process,
                      uint32_t tid);

// Closes its open calls at `end_ns`, or at its last cell if that is later, writes it out and frees
// it.
void task_finish(struct task *task, uint64_t end_ns);

void task_set_name(struct task *task, const char name[THREAD_NAME_BYTES]);

// Takes cells up to the first that is for the caller: a CELL_THREAD or, unless `in_order`, one that
// needs the image's cells in time order. Returns how many it took.
size_t task_take(struct task *task, const struct cell *cells, size_t count, bool in_order);

// Starts following its context switches, unless `cause` is an errno already. Returns a descriptor
// that becomes readable when task_collect_switches() is due, or -1.
int task_follow_switches(struct task *task, int cause);

// Call it after looking at the thread's ring, so that all waits before those cells are known.
// `is_idle` says that there are no new cells.
void task_collect_switches(struct task *task, bool is_idle);

// A new table for the thread to count calls in. Its size is 0 if there is no room.
struct extent task_add_tally(struct task *task, uint32_t bits);

// Writes out the events so far.
void task_flush(struct task *task);

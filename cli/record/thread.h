// One traced thread: its cells become events, which are filtered, named and encoded.
#pragma once

#include "perf/switches.h"
#include "record/code/code_map.h"
#include "record/code/libcalls.h"
#include "record/code/perf_counters.h"
#include "record/decode/arc_counts.h"
#include "record/decode/blocks.h"
#include "record/decode/pending_args.h"
#include "record/decode/stack.h"
#include "record/pipeline/throttle.h"
#include "record/pipeline/toggle_filter.h"
#include "record/shm/clock.h"
#include "record/shm/raw_event.h"
#include "record/store/summary.h"
#include "trace/encoder.h"

// What all tasks share.
struct pipeline {
    struct clock clock;
    struct catalog catalog;
    struct writer writer;
    struct meters meters;
    struct tails tails;
    struct brevity brevity;
    struct probes probes;
    struct libcalls libcalls;
    struct turns turns;
    struct summary summary;
    uint64_t sums_from_bytes; // Once the trace is this large, events go to the summary.
    bool wants_snapshot;
    bool may_turn;    // Then all threads' cells are taken in time order.
    bool counts_heap; // Likewise.
    size_t first_heap_counter;
    struct sampler *sampler; // Or NULL. If there is one, it writes the processes and the threads.
    bool sums_are_due;       // In this flush.
    bool has_uncounted_ends;
    size_t followed_threads;            // Those with open switches.
    int loss_causes[COUNTER_LIMIT + 1]; // By counter, and then for the states: an errno, or 0.
    uint32_t thread_count;              // Of those that have had an event.
    uint64_t garbled_cells;
    event_vec passed;
    event_vec kept;
};

// What the tasks of one process image share.
struct commons {
    struct stack_group stacks;
    struct space space; // Only if there are values.
    struct blocks blocks;
};

struct task {
    struct pipeline *pipeline;
    struct commons *commons;
    uint32_t process; // Its id in the trace.
    uint32_t tid;
    char name[THREAD_NAME_BYTES];
    uint64_t name_start; // The first half of a name, until the second comes.
    struct stack stack;
    uint64_t readings[LIMIT_COUNTERS];
    struct switches switches;
    struct tallies tallies;
    struct stopwatches stopwatches;
    struct fetched fetched;
    struct blobs blobs;
    struct freed {
        uint64_t address;
        struct leak_record block;
    } last_freed;
    bool unmapped_known;    // Its last munmap or mremap was of a mapping that is counted.
    count_vec slow_from_ns; // For each open call, if any function has a snapshot trigger.
    struct sums *sums;      // Or NULL.
    bool has_shutter;
    struct shutter shutter;
    struct filter filter;
    struct encoder encoder; // Has no writer until the first event.
    bool leaving;           // Its latest cell announced an exec or an exit.
    bool leaves_by_exec;
};

struct task *task_new(struct pipeline *pipeline, struct commons *commons, uint32_t process,
                      uint32_t tid);

// Closes its open calls at `end_ns`, or at its last cell if that is later, writes it out and frees
// it.
void task_finish(struct task *task, uint64_t end_ns);

void task_set_name(struct task *task, const char name[THREAD_NAME_BYTES]);

// Its id in the trace, which it gets now if it has none yet.
uint32_t task_enrol(struct task *task);

// Readings take no time of their own: that of the call or return that follows will do.
void task_set_reading(struct task *task, size_t counter, uint64_t reading);

// Takes cells up to the first that is for the caller: a CELL_THREAD or, unless `in_order`, one that
// needs the image's cells in time order. Returns how many it took.
size_t task_take(struct task *task, const struct cell *cells, size_t count, bool in_order);

// A new table for the thread to count calls in. Its size is 0 if there is no room.
struct extent task_add_tally(struct task *task, uint32_t bits);

// Closes its open calls as cut, or opens them again, with no change to its stack.
void task_restate(struct task *task, bool opens);

// Writes out the events so far.
void task_flush(struct task *task);

// One traced thread: its raw events become events, which are filtered, named and encoded.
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

// What all threads share.
struct pipeline {
    struct clock clock;
    struct code_map code_map;
    struct writer writer;
    struct perf_counters perf_counters;
    struct tailcalls tailcalls;
    struct throttle throttle;
    struct fetch_lists fetch_lists;
    struct libcalls libcalls;
    struct toggles toggles;
    struct summary summary;
    uint64_t sums_from_bytes; // Once the trace is this large, events go to the summary.
    bool wants_snapshot;
    bool allows_toggles; // Then all threads' raw events are taken in time order.
    bool counts_heap;    // Likewise.
    size_t first_heap_counter;
    struct sampler *sampler; // Or NULL. If there is one, it writes the processes and the threads.
    bool sums_are_due;       // In this flush.
    bool has_uncounted_ends;
    size_t followed_threads;            // Those with open switches.
    int loss_causes[COUNTER_LIMIT + 1]; // By counter, and then for the states: an errno, or 0.
    uint32_t thread_count;              // Of those that have had an event.
    uint64_t garbled_count;
    event_vec passed;
    event_vec kept;
};

// What the threads of one process image share.
struct process_state {
    struct stack_group stacks;
    struct maps maps; // Only if there are values.
    struct blocks blocks;
};

struct thread {
    struct pipeline *pipeline;
    struct process_state *state;
    uint32_t process; // Its id in the trace.
    uint32_t tid;
    char name[THREAD_NAME_BYTES];
    uint64_t name_start; // The first half of a name, until the second comes.
    struct stack stack;
    uint64_t counter_values[LIMIT_COUNTERS];
    struct switches switches;
    struct arc_counts arc_counts;
    struct stopwatches stopwatches;
    struct pending_args pending;
    struct payloads payloads;
    struct freed {
        uint64_t address;
        struct leak_record block;
    } last_freed;
    bool unmapped_known;       // Its last munmap or mremap was of a mapping that is counted.
    count_vec slow_from_ns;    // For each open call, if any function has a snapshot trigger.
    struct summary_tree *sums; // Or NULL.
    bool has_toggle_filter;
    struct toggle_filter toggle_filter;
    struct filter filter;
    struct encoder encoder; // Has no writer until the first event.
    bool leaving;           // Its latest raw event announced an exec or an exit.
    bool leaves_by_exec;
};

struct thread *thread_new(struct pipeline *pipeline, struct process_state *state, uint32_t process,
                          uint32_t tid);

// Closes its open calls at `end_ns`, or at its last raw event if that is later, writes it out and
// frees it.
void thread_finish(struct thread *thread, uint64_t end_ns);

void thread_set_name(struct thread *thread, const char name[THREAD_NAME_BYTES]);

// Its id in the trace, which it gets now if it has none yet.
uint32_t thread_register(struct thread *thread);

// Counter values take no time of their own: that of the call or return that follows will do.
void thread_set_counter(struct thread *thread, size_t counter, uint64_t value);

// Takes raw events up to the first that is for the caller: a RAW_THREAD or, unless `in_order`, one
// that needs the image's raw events in time order. Returns how many it took.
size_t thread_take(struct thread *thread, const struct raw_event *raw_events, size_t count,
                   bool in_order);

// A new table for the thread to count calls in. Its size is 0 if there is no room.
struct extent thread_add_arc_table(struct thread *thread, uint32_t bits);

// Closes its open calls as cut, or opens them again, with no change to its stack.
void thread_restate(struct thread *thread, bool opens);

// Writes out the events so far.
void thread_flush(struct thread *thread);

// One traced thread: its decoder, wired to its pipeline.
#pragma once

#include "record/decode/thread_decoder.h"
#include "record/pipeline/pipeline.h"

struct thread {
    struct thread_info info;
    struct thread_decoder decoder;
    struct thread_pipeline pipeline;
};

struct thread *thread_new(struct pipeline_context context, struct process_state *state,
                          uint32_t process, uint32_t tid);

// See thread_decoder_finish(). Then writes it out and frees it.
void thread_finish(struct thread *thread, uint64_t end_ns);

// Call it after looking at the thread's ring, so that all waits before those raw events are known.
// `is_idle` says that there are no new ones.
void thread_collect_waits(struct thread *thread, bool is_idle);

// As thread_decoder_take() and thread_decoder_restate(), and passes the events on.
size_t thread_take(struct thread *thread, const struct raw_event *raw_events,
                   const volatile uint64_t *readings, size_t count, bool in_order);
void thread_restate(struct thread *thread, bool opens);

// Writes out the events so far.
void thread_flush(struct thread *thread, bool with_arc_counts);

// After that, tells the store for how long it has waited since, which would else pass for running.
void thread_tell_off_cpu(struct thread *thread);

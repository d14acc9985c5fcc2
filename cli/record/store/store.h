// Where events end up: encoded in the trace or, once that is large enough, added up in the summary.
#pragma once

#include "record/store/summary.h"
#include "trace/registry.h"
#include "trace/wait_log.h"

struct store {
    struct writer writer;
    struct registry registry;
    struct summary summary;
    struct wait_log waits;
    heap_record_vec open_heap; // Of the processes that still run, before the trace is saved.
    VEC(struct thread_off_cpu {
        uint32_t thread;
        struct off_cpu_record record;
    }) off_cpu;                  // Likewise, of the threads in a ring.
    uint64_t summary_from_bytes; // The size of the trace from which events go to the summary.
};

// One thread's way into the store.
struct sink {
    struct store *store;
    struct thread_info *thread;
    struct encoder encoder;        // Has no writer until the first event.
    struct summary_tree *tree;     // Once there is one, it gets the events.
    struct off_cpu_record off_cpu; // The latest in the trace.
};

void sink_init(struct sink *sink, struct store *store, struct thread_info *thread,
               const struct payloads *payloads);

// Whether its encoder has begun, and would get the next events too.
static inline bool sink_is_encoding(const struct sink *sink)
{
    const struct store *store = sink->store;
    return sink->encoder.started && !sink->tree &&
           __atomic_load_n(&store->writer.size_bytes, __ATOMIC_RELAXED) < store->summary_from_bytes;
}

// The events have the trace's function ids.
void sink_add(struct sink *sink, const event_vec *events);

// For those who read the trace before the thread's next event. It fills in `after_ns`.
void sink_tell_off_cpu(struct sink *sink, struct off_cpu_record off_cpu);

// Writes out what is left.
void sink_fini(struct sink *sink);

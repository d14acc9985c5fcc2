// What --heap knows by path and not by call: the bytes that are live at the peak and at the end of
// the range, and the leaks that have no place in the timeline.
//
// Each thread's become the events of one walk round those paths, with no time and no calls. So the
// filters and the aggregate views take them as they do a summary.
#pragma once

#include "trace/event.h"
#include "trace/trace.h"

// A change in the bytes that a path has live.
struct heap_change {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t path;
    int64_t bytes;
};

// Passes on those in a range of time, nearly in order.
void heap_changes_within(const struct trace *trace, uint64_t from_ns, uint64_t to_ns,
                         void (*take)(void *context, const struct heap_change *change),
                         void *context);

// What each thread and path had live at a moment.
heap_record_vec heap_live_at(const struct trace *trace, uint64_t time_ns);

// A zeroed one has none.
struct heap_paths {
    VEC(event_vec) of_threads;
};

// Only the first `width` of the trace's counters are wanted.
void heap_paths_init(struct heap_paths *paths, const struct trace *trace, size_t width,
                     uint64_t from_ns, uint64_t to_ns);
void heap_paths_fini(struct heap_paths *paths);

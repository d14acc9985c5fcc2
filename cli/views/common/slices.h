// Streams calls to a timeline format, thread after thread, within a limit on the output's size.
//
// With a limit, the output is first rehearsed without being written, to learn how many bytes the
// calls of each length take. Then the shortest are left out. A call is never shorter than its
// callees, so what remains still nests.
//
// Under a coarse clock many events share one time, and a viewer could neither order nor nest them.
// So each is drawn a nanosecond after the last, which is still no later than it truly was.
#pragma once

#include "console/out.h"
#include "query/counter_deltas.h"
#include "query/query.h"

// A call or a wait. Times count from the trace's first event.
struct slice {
    uint64_t id; // From 1, in the order in which the slices that are kept begin.
    uint64_t parent_id;
    uint64_t start_ns;
    uint32_t function;
    uint32_t depth;
    bool begins_with_caller; // At the very same time.
    uint32_t opened; // An enum event_kind. For a wait, so is `closed`, and both are its mark.
    // The rest is known once it closes.
    uint32_t closed;
    uint64_t end_ns;
    uint64_t total_ns; // These are as in `report`, whatever callees are left out.
    uint64_t self_ns;
    uint64_t paused_ns; // The part of its length that was the tracer's.
    bool is_unmeasured; // It is too short for the clock, so its length means nothing.
    const struct counter_deltas *deltas; // NULL for a wait.
    const char *values[2]; // Printable: the arguments and the result. Either may be NULL.
    const char *cause;     // Printable: what ended a followed call; or NULL.
    uint32_t waker;        // That thread, if the timeline has the moment; else 0.
    uint64_t wake_ns;
};

// Perfetto drops a slice that is inside so many others.
enum { PERFETTO_DEPTH = 512 };

// What formats call those.
extern const char *const slice_value_keys[2];

// What each of a format's functions is given.
struct slicing {
    const struct query *query;
    void *context;
    struct out *out;
    bool is_rehearsal;
    char **quoted_labels; // By function, as JSON strings.
    const uint32_t
        *numbers; // By function, if the format `lists_names`: from 1, or 0 if it has no call.
    uint32_t thread;
    size_t thread_count; // How many came before it.
    uint64_t item_count; // For the format's own use. Each thread starts at 0.
};

// Only `close` is needed. Counts and the opening of a slice may come late, but in order.
struct slice_format {
    bool has_waits;
    bool has_heap; // Over time.
    bool lists_names;
    bool has_own_durations;  // It gives `total_ns`, so its times need not add up to it.
    bool has_function_field; // Its `quoted_labels` are as name_field() gives them.
    bool is_table;           // Its rows name their parents, so events may share a time.
    const char *too_deep;    // What becomes of a slice past PERFETTO_DEPTH. NULL if it is no limit.
    void (*begin)(struct slicing *slicing);
    void (*begin_thread)(struct slicing *slicing);
    void (*open)(struct slicing *slicing, const struct slice *slice);
    void (*close)(struct slicing *slicing, const struct slice *slice);
    // What a metric has counted in the thread so far.
    void (*count)(struct slicing *slicing, size_t metric, uint64_t time_ns, uint64_t count);
    void (*end_thread)(struct slicing *slicing);
    void (*end)(struct slicing *slicing); // The query's notes are complete by now.
};

struct slice_options {
    uint64_t max_size_bytes; // UINT64_MAX for no limit.
    bool
        wall_clock; // Leave the tracer's pauses in, though slices are then longer than in `report`.
};

// Refuses, before writing anything, if the limit is too small even for no calls.
struct error *slices_write(struct query *query, const struct slice_format *format, void *context,
                           struct slice_options options, struct out *out);

// What is unusual about a call, or NULL. Its end matters more than its start.
const char *slice_remark(const struct slice *slice);

// Whether it is the hit of a static probe, which formats show as an instant if they can.
static inline bool slice_is_instant(const struct query *query, const struct slice *slice)
{
    return !event_is_mark(slice->opened) &&
           query->functions.items[slice->function].kind == FUNCTION_PROBE;
}

// Whether it is a finite number from ftrace_value(). Its arguments are then that number, as JSON.
bool slice_is_number(const struct query *query, const struct slice *slice);

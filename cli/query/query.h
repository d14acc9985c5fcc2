// A trace together with the user's choice of what to see in it. Every view starts from one.
#pragma once

#include "filter/filter.h"
#include "filter/toggle_filter.h"
#include "query/by_arg.h"
#include "query/forks.h"
#include "query/heap_paths.h"
#include "query/metrics.h"
#include "query/outcomes.h"
#include "query/wait_paths.h"
#include "trace/decoder.h"
#include "trace/names.h"

// A bound of -r.
struct moment {
    enum { MOMENT_OPEN, MOMENT_ELAPSED, MOMENT_TIMESTAMP } kind;
    uint64_t ns;
};

struct query_options {
    struct filter_options filter;
    struct moment range[2];
    string_vec tids; // Or names.
    string_vec processes;
    string_vec by_arg; // Each is FUNCTION@ARGUMENT.
    void (*add_names)(
        struct trace *trace); // Or NULL. It changes the trace, for any later query too.
    bool no_outer;
    bool no_values;
    bool keeps_bytes; // Steps have their values as they are stored, in place of texts.
    bool starts_off;
    bool no_events;      // No marks, values or static probes, and no waits among the calls.
    bool hides_waits[2]; // Those that are blocked, and pre-empted. Calls keep their figures.
    enum metric_choice metrics;
    bool joins_forks; // A forked child's copies of calls keep their functions; see forks.h.
};

// Calls that were only counted. `caller` may be 0, or a function without hooks.
struct counted_arc {
    uint32_t thread;
    uint32_t caller;
    uint32_t callee;
    uint64_t calls;
};

typedef VEC(struct counted_arc) counted_arc_vec;

struct query {
    struct trace *trace;
    // These three go by function: the trace's, and then those that `forks` and `by_arg` add. The
    // first two borrow what their items point to.
    function_vec functions;
    parameter_table parameters;
    struct name *names;
    struct metrics metrics;
    struct filter_rules rules;
    struct wait_path *wait_paths; // By path.
    struct forks forks;
    struct by_arg by_arg;
    struct outcomes outcomes;
    struct heap_paths heap_paths;
    struct toggles toggles;
    uint64_t from_ns;
    uint64_t to_ns;
    const struct query_options *options;
    struct filter_options filter;   // Theirs, with a catalog of the trace.
    bool *threads;                  // By id: whether it is chosen.
    chunk_range_vec summary_ranges; // For the aggregate views only.
    chunk_range_vec ranges;         // One for each thread that may have something to show.
    counted_arc_vec counted_arcs;   // Those that pass the filters, by caller.
    uint64_t *counted_calls;        // By function, whatever the filters.
    _Atomic bool *found;            // Set by a walker once any call passes the filters.
    bool shows_single_calls;        // Then a coarse clock is among the warnings.
    string_vec warnings;            // About the options and the view, not the trace.
};

// The part of query_open() that walks no thread. It leaves `counted_arcs`, `by_arg` and `outcomes`
// empty.
struct error *query_new(struct trace *trace, const struct query_options *options,
                        struct query **out);
void query_free(struct query *query);
DEFINE_DROP(query, query_free)

// Sets `chosen`, a new array by function, to those that a pattern or a label names. It is an error
// if there are none.
struct error *query_find(const struct query *query, const char *pattern, bool **chosen);

// A warning that repeats the last one is dropped.
PRINTF(2) void query_warn(struct query *query, const char *format, ...);

// For output that has no way to mark an unavailable count: warns if any of these is.
void query_warn_of_unknown_counts(struct query *query, const uint64_t *counts, size_t size);

// What to know about this view's figures. Call it after reading.
string_vec query_warnings(const struct query *query);

// The same, and then what the trace lacks.
string_vec query_notes(const struct query *query);

// The filters of the recording and then those of the query, as they would be typed.
char *query_filters_text(const struct query *query);

uint64_t query_chunk_count(const struct query *query);

static inline const struct thread_record *query_thread(const struct query *query, uint32_t thread)
{
    return &query->trace->threads.items[thread].record;
}

// "name (tid)", printable.
char *query_thread_label(const struct query *query, uint32_t thread);

// Whether a function's calls were counted. Samples also find functions that have no hook.
static inline bool query_counts_calls(const struct query *query, uint32_t function)
{
    return !trace_has(query->trace, HAS_SAMPLES) || query->counted_calls[function];
}

// Whether a function's returns were not hooked. Its calls have no length, which is not their time.
static inline bool query_is_untimed(const struct query *query, uint32_t function)
{
    return query->functions.items[function].untimed;
}

// One call's total or self time, or COUNT_UNKNOWN if it was not measured.
static inline uint64_t query_call_ns(const struct query *query, uint32_t function, uint64_t ns)
{
    return query_is_untimed(query, function) || !trace_measures(query->trace, ns) ? COUNT_UNKNOWN
                                                                                  : ns;
}

// For a view of single calls: refuses a trace without a timeline, and warns of calls that it lacks.
struct error *query_require_timeline(struct query *query);

static inline bool query_chooses_threads(const struct query *query)
{
    return query->options->tids.count || query->options->processes.count;
}

// Whether it takes in calls that are only stored as sums.
static inline bool query_has_summary(const struct query *query)
{
    return query->summary_ranges.count && !query->summary_ranges.items->is_of_heap;
}

// Whether -r was given.
static inline bool query_has_range(const struct query *query)
{
    return query->from_ns || query->to_ns != UINT64_MAX;
}

// Whether events can have payloads.
static inline bool query_has_values(const struct query *query)
{
    return query->parameters.count || trace_has(query->trace, HAS_SUMMARY_TREE) ||
           trace_has(query->trace, HAS_WAITS) || query->rules.triggers.any.has_backtrace;
}

// A chunk does not repeat the arguments of the calls that it starts in, so then a thread must be
// read from its start.
static inline bool query_goes_by_values(const struct query *query)
{
    return query->rules.triggers.any.conditions || query->options->by_arg.count;
}

// Whether a walk that starts at any of a thread's chunks keeps the calls that a whole walk does.
static inline bool query_can_start_anywhere(const struct query *query, uint32_t thread)
{
    return !query->options->no_outer && !filter_looks_ahead(&query->rules) &&
           !query_goes_by_values(query) && !forks_needs_start(&query->forks, thread);
}

// An error unless one of the `chosen` functions, which `pattern` names, has this argument.
struct error *query_require_argument(const struct query *query, const bool *chosen,
                                     const char *pattern, const char *name);

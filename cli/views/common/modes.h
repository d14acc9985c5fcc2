// How views show what a cheaper mode of recording knows, and what it does not.
#pragma once

#include "query/query.h"
#include "views/common/table.h"

// Follows the name of a function that --adaptive stopped timing, or that cannot be timed.
#define COUNTED_MARK "~"

// None if the trace has no times.
struct value time_value(const struct trace *trace, uint64_t ns);
struct value time_share_value(const struct trace *trace, uint64_t ns, uint64_t whole_ns);

// A figure that rests on a time, or none in its place.
static inline struct value unless_untimed(bool is_untimed, struct value value)
{
    return is_untimed ? value_none("-") : value;
}

// The same for one call's time, or a figure such as a percentile: none if the clock is too coarse.
static inline struct value duration_value(const struct trace *trace, uint64_t ns)
{
    _Static_assert(MEASURED_TICKS == 2, "the text says so");
    return trace_measures(trace, ns) ? value_time(ns) : value_none("<2 ticks");
}

// That, for people.
struct short_text duration_text(const struct trace *trace, uint64_t ns);

// The mean of calls. That of short calls is a fair estimate, once their sum is of a few ticks.
static inline struct value mean_value(const struct trace *trace, uint64_t mean_ns, uint64_t sum_ns)
{
    return trace_measures(trace, sum_ns) ? value_time(mean_ns) : duration_value(trace, mean_ns);
}

// None for a sampled function that has no hook.
struct value calls_value(const struct query *query, uint32_t function, uint64_t calls);

// That mark with a space before it, or "".
static inline const char *counted_mark(const struct query *query, uint32_t function)
{
    bool is_brief = trace_has(query->trace, HAS_DURATIONS) && query->counted_calls[function];
    return is_brief || query_is_untimed(query, function) ? " " COUNTED_MARK : "";
}

// Whether any of its functions is one that query_is_untimed().
bool modes_has_untimed(const struct trace *trace);

// Appends printable sentences on what the figures are, and on what the tracer cost.
void modes_add_remarks(const struct trace *trace, string_vec *sentences);

// Likewise, for a view that has no place for counters.
void modes_add_time_only_remarks(const struct trace *trace, string_vec *sentences);

// A sentence on what a node's calls mean in a tree, or NULL if they are simply its own.
const char *modes_tree_remark(const struct trace *trace);

// The "mode", "tick_ns" and "sampling" members.
void modes_write_json(const struct trace *trace, struct json *json);

// One side of a comparison: figures for each function, from a trace or from a saved report.
#pragma once

#include "query/query.h"

// After these, each metric has a total and then a self count.
enum { FIGURE_CALLS, FIGURE_TOTAL, FIGURE_SELF, FIRST_COUNT_FIGURE };
// These are about single calls, and are compared only if they are asked for.
enum latency_figure {
    LATENCY_MEAN,
    LATENCY_P50,
    LATENCY_P90,
    LATENCY_P99,
    LATENCY_MAX,
    LATENCY_MIN,
    LATENCY_SELF_MEAN,
    LATENCY_SELF_MIN,
    LATENCY_SELF_MAX,
    LATENCY_COUNT
};
enum { FIGURE_LIMIT = FIRST_COUNT_FIGURE + 2 * LIMIT_COUNTERS + LATENCY_COUNT };

struct figure {
    char *name; // As it is typed.
    char *key;  // In JSON.
    bool is_time;
    bool is_latency;
    bool is_bytes;
};

extern const struct figure latency_figures[LATENCY_COUNT];

typedef VEC(struct figure) figure_vec;

// Its strings are printable.
struct diff_row {
    char *symbol;
    char *file;
    char *module;
    char *aliases; // The trace's own, and so not printable. NULL for a saved report.
    uint64_t figures[FIGURE_LIMIT];
    uint64_t latencies_ns[LATENCY_COUNT]; // Of a saved report; COUNT_UNKNOWN if it lacks one.
    bool seen;
    bool lacks_some_times; // Some of its calls were only counted, among timed ones.
};

struct diff_side {
    char *path;
    char *command;
    char *filters;
    char *gap; // What it is known to lack, or NULL if it is complete.
    char *mode;
    bool is_sampled;
    bool sees_kernel;    // Its samples do.
    bool has_untimed;    // Brief calls are counted, and their time is their callers'.
    bool reads_counters; // In each call, at a cost that is not known.
    bool lacks_times;
    bool is_coarse;            // Its clock is.
    uint64_t sample_period_ns; // 0 unless its times are estimates, from samples or ticks.
    figure_vec figures;
    struct trace *trace; // Both are NULL for a saved report.
    struct query *query;
    VEC(struct diff_row) rows; // For a trace, by function.
    string_vec notes;          // Of a saved report.
};

// Reads a trace with these options, or a `report --format=json` as it is.
struct error *diff_side_load(struct diff_side *side, const char *path,
                             const struct query_options *options);
void diff_side_fini(struct diff_side *side);

// Its warnings and what it lacks, or in brief only one line on the latter.
string_vec diff_side_notes(const struct diff_side *side, bool is_brief);

// What the call paths of waits stand for, under a query's filters.
#pragma once

#include "filter/path_filter.h"
#include "trace/names.h"
#include "trace/trace.h"

struct wait_path {
    struct path_verdict verdict;
    // The innermost function of the program's own, or the nearest thing to one; or 0.
    struct own_function {
        uint32_t id;
        uint32_t rank;
    } shown, unhidden; // Among those that the filters show; and, for a waker, that -H leaves.
    uint32_t call;     // The followed one, or 0.
};

// One for each of the trace's paths.
struct wait_path *wait_paths_new(const struct trace *trace, const struct filter_rules *rules);

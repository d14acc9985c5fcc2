// The formats of `dump`. A new one is a file here and a row in export.c.
#pragma once

#include "views/common/slices.h"

struct export_options {
    char *weight;
    bool chain;
    uint64_t sample_ns; // What a weight of 1 stands for, or 0.
    struct percentage least;
    struct slice_options slices;
};

// Each of them refuses, if it does, before it writes anything.
typedef struct error *export_function(struct query *query, const struct export_options *options,
                                      struct out *out);

enum export_trait {
    EXPORT_BINARY = 1,
    EXPORT_TIMELINE = 2, // It takes `slices`.
    EXPORT_WEIGHTED = 4, // It takes `weight` and `chain`.
    EXPORT_DIAGRAM = 8,  // It takes `least`.
    EXPORT_TOTALS = 16,  // It gives or shows a function's total time beside its calls.
    EXPORT_EVENTS = 32,  // It needs single calls, but takes no `slices`.
};

struct export_format {
    const char *name;
    export_function *write;
    unsigned traits;
};

struct error *parse_export_format(const char *text, void *field); // const struct export_format *

export_function callgrind_export, chrome_export, folded_export, gmon_export, graphviz_export,
    jsonl_export, mermaid_export, perfetto_export, pprof_export, speedscope_export, sqlite_export;

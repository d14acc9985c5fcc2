// One offline page with a function table, callers and callees, a flame graph and a timeline.
// assets/types.d.ts describes the data in it.
#pragma once

#include "analysis/flame.h"
#include "console/out.h"

struct html_options {
    struct flame_options flame;
    uint64_t max_size_bytes; // 0 for the default.
    bool no_source;
};

// With a comparison, `query` is that of its new side.
struct error *html_write(struct query *query, struct comparison *comparison,
                         const struct html_options *options, struct out *out);

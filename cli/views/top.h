// A table of what each function did since the last one, from a trace that is still being written.
#pragma once

#include "console/out.h"
#include "query/query.h"

enum top_order { TOP_BY_USUAL, TOP_BY_SELF, TOP_BY_TOTAL, TOP_BY_CALLS, TOP_BY_MEAN, TOP_BY_CPU };

struct error *top_parse_order(const char *text, void *field);

// A zeroed one starts from the beginning of the run.
struct top {
    int order;         // An enum top_order.
    uint64_t shown_ns; // The time that the last table went up to.
    VEC(struct top_row {
        uint64_t calls;
        uint64_t total_ns;
        uint64_t self_ns;
        uint64_t counted_calls;
        uint64_t cpu_ns;
    }) totals; // By function, up to then. Only where the trace has to be read whole.
};

// Writes nothing if it has no news. Gives the trace's warnings.
struct error *top_write(struct top *top, struct trace *trace, const struct query_options *options,
                        size_t most_rows, struct out *out, string_vec *notes);

void top_fini(struct top *top);

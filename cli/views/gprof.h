// The flat profile, the call graph and the index, in GNU gprof's layout.
#pragma once

#include "analysis/callgraph.h"
#include "views/common/table.h"

struct gprof_options {
    bool brief;
    bool flat_only;
    bool graph_only;
};

extern const struct option_group gprof_option_group;

void gprof_write_text(const struct query *query, const struct callgraph *graph,
                      const struct gprof_options *options, struct out *out);

void gprof_write_json(const struct query *query, const struct callgraph *graph, struct out *out);

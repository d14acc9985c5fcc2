// A table of calls and times for each function, module, source file or thread.
#pragma once

#include "analysis/profile.h"
#include "console/terminal.h"
#include "views/common/table.h"

struct report_options {
    string_vec fields;
    string_vec sort_keys;
    uint64_t row_limit; // Or 0.
    int grouping;       // An enum grouping.
    int format;         // An enum output_format.
    bool by_thread;
    bool source_lines;
    bool shows_means[2]; // By enum extent_kind: the mean, least and greatest time of a call.
};

extern const struct option_group report_option_group;

// The fields that --avg-total or --avg-self stand for, if there is no -f.
string_vec report_mean_fields(const struct report_options *options);

struct report;

// Reads the trace. Borrows `query` and `options`.
struct error *report_new(struct query *query, const struct report_options *options,
                         struct report **out);
void report_free(struct report *report);
DEFINE_DROP(report, report_free)

void report_write(const struct report *report, struct out *out);

// Calls in time order, laid out like a C program.
#pragma once

#include "console/out.h"
#include "query/query.h"

struct replay_options {
    string_vec fields;
    bool source_lines;
    bool no_merge;
    bool no_comment;
    bool column_view;
    bool fold;
    bool follows;
    bool is_flat;
    bool names_libraries;
    bool parts_threads;     // By an empty line.
    uint64_t column_levels; // Plus one; 0 for the usual.
};

extern const struct option_group replay_option_group;

// Checks the options, so that `live` can refuse them before it runs the program.
struct error *replay_check(const struct replay_options *options);

// The options must have passed replay_check(). `range` is the one from -r.
void replay_write(const struct query *query, const struct replay_options *options,
                  const struct moment range[2], struct out *out);

// For a trace that is written out stretch by stretch as it grows. A zeroed one is at the start.
struct replay_progress {
    uint64_t shown_ns;         // Where the last stretch ended.
    VEC(count_vec) earlier_ns; // By thread and depth: how long the calls that it cut had run.
};

// Writes the query's range, and joins the calls that cross its ends.
void replay_write_more(const struct query *query, const struct replay_options *options,
                       struct replay_progress *progress, struct out *out);
void replay_progress_fini(struct replay_progress *progress);

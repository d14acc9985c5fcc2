// Calls in time order, laid out like a C program.
#pragma once

#include "analysis/query.h"
#include "base/out.h"

struct replay_options {
    string_vec fields;
    bool source_lines;
    bool no_merge;
    bool no_comment;
    bool column_view;
    bool fold;
};

extern const struct option_group replay_option_group;

// Checks the options, so that `live` can refuse them before it runs the program.
struct error *replay_check(const struct replay_options *options);

// The options must have passed replay_check(). `range` is the one from -r.
void replay_write(const struct query *query, const struct replay_options *options,
                  const struct moment range[2], struct out *out);

// The terminal view: report, graph and replay.
#pragma once

#include "query/query.h"

struct tui_options {
    string_vec fields; // As `report` has these two.
    string_vec sort_keys;
    bool color;
};

// Runs until the user quits. Fails if there is no terminal that it can use.
struct error *tui_run(struct query *query, const struct tui_options *options);

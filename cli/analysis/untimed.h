// Calls that were only counted. They are known by arc, and not by path or time, so filters and
// trees can place them only roughly. Their sums for each function and arc stay exact.
#pragma once

#include "analysis/paths.h"

// Sets the query's `untimed` and `untimed_calls`. `threads` are the chosen ones, by id.
struct error *untimed_select(struct query *query, const bool *threads);

// Adds each arc's calls to the heaviest node with that arc, or to a new one under the heaviest node
// of the caller. With a focus, `is_approach` says which of the two trees this is.
void untimed_attach(const struct query *query, const struct path_options *options, bool is_approach,
                    struct tree *tree);

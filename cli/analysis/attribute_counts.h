// Places the calls that were only counted in a tree. Their sums for each function and arc stay
// exact.
#pragma once

#include "analysis/rows.h"
#include "analysis/tree.h"

// Adds each arc's calls to the heaviest node with that arc, or to a new one under the heaviest node
// of the caller. With a focus, `is_approach` says which of the two trees this is.
void attribute_counts(const struct query *query, const struct path_options *options,
                      bool is_approach, struct tree *tree);

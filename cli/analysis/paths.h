// Makes trees of call paths from a query.
#pragma once

#include "analysis/rows.h"
#include "analysis/tree.h"

// Adds the query's calls to `tree`, and a warning to the query if paths were folded. With a focus,
// `approaches` gets the paths that end in those outermost calls: their count, and their total time
// as self time. It also has paths that lead to none. A zeroed tree gets the usual limit.
void paths_collect(struct query *query, struct path_options options, struct tree *tree,
                   struct tree *approaches);

// Adds each path of `tree` that has any figure, backwards. A node then holds what its path's
// first row did when it was reached that way. Refuses if that would take too long.
struct error *paths_invert(struct query *query, const struct tree *tree, struct tree *inverted);

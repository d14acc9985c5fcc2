// Filters the calls that were only counted. They are known by arc, and not by path or time, so an
// arc keeps all of its calls if any way through the call graph would let one pass.
#pragma once

#include "query/query.h"

// Sets the query's `counted_arcs` and `counted_calls`.
void counted_arcs_select(struct query *query);

// A new array with the index of a caller's first arc, for each function and one more. The arcs must
// be sorted by caller.
uint32_t *counted_arcs_index(const struct query *query, const counted_arc_vec *arcs);

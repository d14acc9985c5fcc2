// Folded stacks, as flame graph tools take them: "main;a;b 123" a line.
#pragma once

#include "analysis/paths.h"
#include "base/out.h"

// Paths whose weight is unavailable are left out.
// The tree's rows must be grouped BY_NAME. Refuses, before writing anything, if the result would
// be too large to be of use.
struct error *folded_write(const struct query *query, const struct rows *rows,
                           const struct tree *tree, struct weight weight, struct out *out);

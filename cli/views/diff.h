// Two runs side by side.
#pragma once

#include "analysis/threshold.h"
#include "views/graph.h"

struct diff_options {
    struct tree_options tree;
    bool by_path;
    size_t sort;     // A figure.
    bool has_choice; // Then it shows only these figures.
    bool is_chosen[FIGURE_LIMIT];
    uint64_t row_limit; // Or 0.
    int format;         // An enum output_format.
};

// With `by_path`, the comparison must have its paths.
void diff_write(const struct comparison *comparison, const regression_vec *regressions,
                const struct diff_options *options, struct out *out);

// "parse: calls went from 10 to 20 (+100.00%), which fails 'calls>10%'"
char *diff_describe(const struct comparison *comparison, const struct regression *regression);

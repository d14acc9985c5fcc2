// Two runs side by side.
#pragma once

#include "analysis/threshold.h"
#include "views/graph.h"

// uftrace's layout and order for a text.
struct diff_policy {
    bool is_given;
    bool is_signed; // Rows go from the greatest growth to the greatest fall.
    bool is_percent;
    bool is_full;    // It has both sides, and not only the change.
    int sort_column; // 0 for the change, or else one more than a side.
};

extern const struct option_group policy_option_group;

struct diff_options {
    struct tree_options tree;
    struct diff_policy policy;
    bool by_path;
    bool source_files;
    bool sorts_by_name;
    size_t sort;         // Else by this figure.
    id_vec figures;      // Those of a text, in order.
    size_t needed_count; // The rest of those are shown as far as there is room.
    bool is_usual;       // No option has chosen them, so long names are cut too.
    uint64_t row_limit;  // Or 0.
    int format;          // An enum output_format.
};

// Appends the figures that a text has unless -f chooses, the most telling first.
void diff_add_usual_figures(const struct comparison *comparison, const struct diff_policy *policy,
                            id_vec *figures);

// With `by_path`, the comparison must have its paths.
void diff_write(const struct comparison *comparison, const regression_vec *regressions,
                const struct diff_options *options, struct out *out);

// "parse: calls went from 10 to 20 (+100.00%), which fails 'calls>10%'"
char *diff_describe(const struct comparison *comparison, const struct regression *regression);

// Rules that fail a comparison: FIGURE>LIMIT, with an optional @PATTERN.
#pragma once

#include "analysis/comparison.h"

struct regression {
    const char *rule; // As it was typed.
    const struct match *match;
    size_t figure;
};

typedef VEC(struct regression) regression_vec;

// Appends what breaks each rule. It is an error if a rule could not fail: its pattern matches
// nothing, a side lacks calls or a count, or its figure does not compare.
struct error *threshold_check(const struct comparison *comparison, const string_vec *rules,
                              const struct filter_options *options, regression_vec *regressions);

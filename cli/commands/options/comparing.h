// What `diff` and `report --diff` have in common.
#pragma once

#include "commands/options/reading.h"
#include "views/diff.h"

// --fail-on, for a string_vec.
extern const struct option_group threshold_option_group;

struct comparing {
    const char *old;
    const char *new;
    const struct reading_options *reading;
    const string_vec *fields;
    const string_vec *sort_keys;
    const string_vec *rules;
    struct diff_options diff; // Its order and its figures are set from those.
};

// Sets `status` to 1 if a rule is broken.
struct error *comparing_run(struct comparing comparing, int *status);

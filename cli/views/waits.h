// The table of waits, and any deadlocks.
#pragma once

#include "analysis/causes/deadlocks.h"
#include "analysis/causes/wait_table.h"
#include "console/options.h"
#include "views/common/table.h"

struct waits_options {
    unsigned keys; // A set of enum wait_key.
    uint64_t row_limit;
    int format;
};

extern const struct option_group waits_option_group;

// CSV has no place for a deadlock, so that becomes a warning.
void waits_write(struct query *query, const struct waits_options *options, struct out *out);

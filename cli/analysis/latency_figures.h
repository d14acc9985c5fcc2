// A comparison's figures on single calls: their mean, percentiles and greatest time.
#pragma once

#include "analysis/comparison.h"

// Adds those that any of the texts names, as a field or as the start of a rule. A function has
// COUNT_UNKNOWN on a side that timed none of its calls.
struct error *latency_figures_add(struct comparison *comparison, const string_vec *texts);

// When the triggers trace_on, trace_off and finish go off in a trace that is being read.
#pragma once

#include "filter/rules.h"
#include "filter/toggle_filter.h"
#include "trace/trace.h"

// Adds to `toggles`. A trigger in any thread holds for all, so this reads every one.
void trigger_times_find(struct trace *trace, const struct filter_rules *rules,
                        struct toggles *toggles);

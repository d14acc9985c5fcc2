// A histogram of a function's durations, and its slowest calls.
#pragma once

#include "analysis/causes/latency.h"
#include "views/common/table.h"

void slowest_write_text(const struct query *query, const struct latency *latency,
                        const char *function, struct out *out);
void slowest_write_json(const struct query *query, const struct latency *latency,
                        const char *function, struct out *out);

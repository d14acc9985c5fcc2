// A run's totals as `perf stat` lays them out, then the top functions for each counter.
#pragma once

#include "perf/totals.h"
#include "query/query.h"
#include "views/common/table.h"

void stat_write(const struct run_totals *totals, const struct query *query, struct out *out);

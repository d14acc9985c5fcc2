// A run's totals as `perf stat` lays them out, then the top functions for each counter.
#pragma once

#include "analysis/query.h"
#include "record/totals.h"
#include "views/table.h"

void stat_write(const struct run_totals *totals, const struct query *query, struct out *out);

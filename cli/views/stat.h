// Runs' totals as `perf stat` lays them out, then the top functions for each counter.
#pragma once

#include "perf/totals.h"
#include "query/query.h"
#include "views/common/table.h"

struct stat_layout {
    int format;      // FORMAT_TEXT or FORMAT_JSON.
    char *separator; // If it is set, lines of fields take the place of text.
};

// A watched variable has no total of its own, so it gets that of the traced threads.
void stat_complete(struct run_totals *totals, const struct query *query);

// `query` is of the last run.
void stat_write(const struct run_totals *runs, size_t run_count, const struct query *query,
                const struct stat_layout *layout, struct out *out);

// Spreads the walking of a query over the cores.
#pragma once

#include "analysis/walker.h"

// How many workers parallel_walk() will use at most.
size_t parallel_worker_count(const struct query *query);

// Calls `walk` once for each piece of the query, on the worker with that number. Pieces are whole
// threads if `whole_calls` is set or the filters need it; otherwise a call may span several, as
// EVENT_CUT and EVENT_CARRY.
void parallel_walk(const struct query *query, bool whole_calls,
                   void (*walk)(void *context, size_t worker, struct walker *walker),
                   void *context);

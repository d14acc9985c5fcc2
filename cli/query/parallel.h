// Shares the walking of a query among the cores.
#pragma once

#include "query/walker.h"

// How many workers parallel_walk() will use at most.
size_t parallel_worker_count(const struct query *query);

enum walk_style {
    WALK_PIECES,  // A call may lie in several, as EVENT_CUT and EVENT_CARRY.
    WALK_THREADS, // Each piece is a whole thread. Some filters need this anyway.
    WALK_IN_TURN, // Likewise, and worker 0 takes them all.
};

// Calls `walk` once for each piece of the query, on the worker with that number.
void parallel_walk(const struct query *query, enum walk_style style,
                   void (*walk)(void *context, size_t worker, struct walker *walker),
                   void *context);

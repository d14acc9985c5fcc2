// The call graph: who calls whom, how often and for how long. It is exact at any number of paths.
#pragma once

#include "query/query.h"

// The caller of a thread's outermost calls.
#define ARC_NO_CALLER UINT32_MAX

struct arc {
    uint32_t caller;
    uint32_t callee;
    uint64_t calls;
    uint64_t self_ns;      // The callee's, in these calls.
    uint64_t total_ns;     // While any of these calls is open, so recursion is not counted twice.
    uint64_t outermost_ns; // Of those calls that were not inside another of the callee.
    uint64_t *counts;      // By metric: the outermost calls' totals, then the self counts; or NULL.
    uint32_t open;         // While walking.
};

// A zeroed one is empty.
struct arcs {
    VEC(struct arc) all;
    struct map by_ends; // To an index, plus one.
};

void arcs_collect(struct arcs *arcs, const struct query *query);
void arcs_fini(struct arcs *arcs);

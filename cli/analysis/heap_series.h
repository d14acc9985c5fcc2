// The bytes that each process has live, over the time of a query's range.
#pragma once

#include "query/query.h"

struct heap_point {
    uint64_t time_ns;
    uint64_t bytes;
};

struct heap_series {
    uint32_t process;
    VEC(struct heap_point) points; // In order. Each holds until the next.
};

typedef VEC(struct heap_series) heap_series_vec;

// There is one for each process that has a chosen thread and a heap. The time is cut into as many
// slots as suit an output of that size, and each keeps its highest point and its last.
heap_series_vec heap_series_collect(const struct query *query, uint64_t output_bytes);
void heap_series_fini(heap_series_vec *all);

// Threads that were waiting for each other's locks when the recording ended.
#pragma once

#include "query/waits.h"

// In each cycle, a row's waker is the thread of the next.
typedef VEC(wait_row_vec) cycle_vec;

// It goes by the whole trace, whatever the filters. A wait with a deadline is in no cycle.
void deadlocks_find(const struct query *query, cycle_vec *cycles);
void deadlocks_fini(cycle_vec *cycles);

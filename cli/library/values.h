// A call's stored values, as the library gives them.
#pragma once

#include "library/table.h"

// Adds those of one side to a column, and gives the cell for them.
uint64_t values_add(struct batch_column *column, const struct query *query, uint32_t function,
                    bool of_result, const byte_vec *bytes);

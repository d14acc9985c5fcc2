// report --by=trace: each function's figures in each of several traces.
#pragma once

#include "query/query.h"
#include "views/common/table.h"

void across_write(struct query *query, enum output_format format, uint64_t limit, struct out *out);

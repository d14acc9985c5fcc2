// A line for each entry, exit and event, in time order, in the two layouts that uftrace has for it.
#pragma once

#include "console/out.h"
#include "query/query.h"

enum event_lines_layout { EVENT_LINES_DUMP, EVENT_LINES_FLAT };

void event_lines_write(const struct query *query, enum event_lines_layout layout, struct out *out);

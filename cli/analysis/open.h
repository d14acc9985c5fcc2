// Where reading starts: a query on a trace, ready for any analysis or view.
#pragma once

#include "query/query.h"

// Borrows the trace and `options`. A trace may have any number of queries, and none changes what
// another sees. Some options make it read the whole trace once.
struct error *query_open(struct trace *trace, const struct query_options *options,
                         struct query **out);

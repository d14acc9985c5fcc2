// --by-arg: each value of an argument makes a function of its own, so every view can tell them
// apart.
#pragma once

#include "query/query.h"
#include "trace/payloads.h"

// Of one function. The values that come later are one row together.
enum { SPLIT_VALUE_LIMIT = 10000 };

// Reads the trace once, to add those functions to it and to the query. Each text is FUNC@ARGUMENT.
struct error *split_new(struct query *query, const string_vec *texts);
void split_free(struct split *split);

// Replaces the functions of the events that open calls.
void split_apply(const struct split *split, const struct blobs *blobs, event_vec *events);

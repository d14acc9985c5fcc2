// --by-arg: each value of an argument makes a function of its own, so every view can tell them
// apart.
#pragma once

#include "query/query.h"
#include "trace/payloads.h"

// Of one function. The values that come later are one row together.
enum { BY_ARG_VALUE_LIMIT = 10000 };

// Reads the trace once, to add those functions to it and to the query. Each text is FUNC@ARGUMENT.
struct error *by_arg_new(struct query *query, const string_vec *texts);
void by_arg_free(struct by_arg *by_arg);

// Replaces the functions of the events that open calls.
void by_arg_apply(const struct by_arg *by_arg, const struct payloads *payloads, event_vec *events);

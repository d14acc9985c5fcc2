// Gives each value of an argument a function of its own, so that every view can tell them apart.
// analysis/open.c finds the values. The functions that it adds are the query's, not the trace's.
#pragma once

#include "base/map.h"
#include "trace/datum.h"
#include "trace/payloads.h"

// A zeroed one changes nothing.
struct by_arg {
    const parameter_table *parameters;
    VEC(struct by_arg_function {
        id_vec parameters; // Indexes among its own.
        uint32_t value_count;
        uint32_t rest; // The function for values past the limit, or 0.
    }) functions;      // Those that were recorded.
    struct map by_key; // To a function.
};

// A hash of the function and its values. 0 if the call keeps its function.
uint64_t by_arg_key(const struct by_arg *by_arg, const struct payloads *payloads,
                    const struct event *event);
// Replaces the functions of the events that open calls.
void by_arg_apply(const struct by_arg *by_arg, const struct payloads *payloads, event_vec *events);
void by_arg_fini(struct by_arg *by_arg);

// Gives each value of an argument or a result a function of its own, so that every view can tell
// them apart. analysis/open.c finds the values. The functions that it adds are the query's, not the
// trace's.
#pragma once

#include "base/map.h"
#include "trace/datum.h"
#include "trace/payloads.h"

// Of one function's arguments, and of all results. The values that come later are one row together.
enum { BY_ARG_VALUE_LIMIT = 10000 };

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

// Whether any of the values that tell its calls apart is of that side.
bool by_arg_has_side(const struct by_arg *by_arg, uint32_t function, bool of_result);
// A hash of the function, and of those values.
uint64_t by_arg_side_key(const struct by_arg *by_arg, uint32_t function, bool of_result,
                         const byte_vec *bytes, uint64_t seed);

// A hash of the function and its values. 0 if the call keeps its function.
uint64_t by_arg_key(const struct by_arg *by_arg, const struct payloads *payloads,
                    const struct event *event);
// Replaces the functions of the events that open calls.
void by_arg_apply(const struct by_arg *by_arg, const struct payloads *payloads, event_vec *events);
void by_arg_fini(struct by_arg *by_arg);

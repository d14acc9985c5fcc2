// A test of one value of a call, as --where gives it: FUNC@arg1>100.
#pragma once

#include "base/error.h"
#include "trace/datum.h"

struct condition {
    char *function; // A pattern.
    char *parameter;
    char *operand;
    unsigned accepted; // A bit for each way that the argument may compare with that.
    bool is_number;
    long double number; // Holds any 64-bit integer exactly.
};

struct error *condition_init(struct condition *condition, const char *text);
void condition_fini(struct condition *condition);

// `bytes` has the values of one side of a call, or is NULL. False if the value is not known, and
// true if it is of the other side.
bool condition_holds(const struct condition *condition, const parameter_vec *parameters,
                     bool of_result, const byte_vec *bytes);

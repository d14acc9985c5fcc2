// A test of one argument, as --where gives it: FUNC@arg1>100.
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

// False if the argument is not known. `bytes` is NULL if none is.
bool condition_holds(const struct condition *condition, const parameter_vec *parameters,
                     const byte_vec *bytes);

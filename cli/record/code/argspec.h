// One value, as -A and -R name it: "arg2/x32", "fparg1%stack+2", "retval/s" or a parameter's name.
#pragma once

#include "base/error.h"
#include "symbols/signature.h"

struct argspec {
    char *name; // Without the format and the place. The owner frees it.
    bool is_result;
    bool is_float;
    char format;        // Its letter, or 0.
    unsigned size_bits; // Or 0.
    struct place place; // PLACE_NOWHERE if only debug information can tell.
    bool has_own_place;
};

struct error *argspec_parse(struct argspec *argspec, const char *text);

// In all of these, `known` is what DWARF or a prototype says of the function, or NULL.
bool argspec_can_be_met(const struct argspec *argspec, const struct signature *known);
bool argspec_is_same_value(const struct argspec *a, const struct argspec *b,
                           const struct signature *known);

// Adds it to `wanted`. What it leaves unsaid comes from `known`. One that cannot be met adds an
// unknown value if it is numbered, and else nothing.
void argspec_add(const struct argspec *argspec, const struct signature *known,
                 struct signature *wanted);

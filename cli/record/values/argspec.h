// One value, as -A and -R name it: "arg2/x32", "fparg1%stack+2", "retval/s", "c->name" or
// "buf/s:len".
#pragma once

#include "base/error.h"
#include "symbols/signature.h"

struct argspec {
    char *name;      // Without the format and the place.
    char *length;    // Of a string: a number, or another name. Or NULL.
    bool is_result;  // It is read at the return.
    bool is_kept;    // And yet it does not begin with the result.
    bool is_pointed; // It is what `place` points to.
    bool is_float;
    char format;        // Its letter, or 0.
    unsigned size_bits; // Or 0.
    struct place place; // PLACE_NOWHERE if only debug information can tell.
    bool has_own_place;
};

struct error *argspec_parse(struct argspec *argspec, const char *text, bool at_return);
void argspec_fini(struct argspec *argspec);

// In all of these, `known` is what DWARF or a prototype says of the function, or NULL.
// Why it cannot be met, or NULL. `function` is its name, and `advice` says how to get debug
// information.
struct error *argspec_check(const struct argspec *argspec, const struct signature *known,
                            const char *function, const char *advice);
bool argspec_is_same_value(const struct argspec *a, const struct argspec *b,
                           const struct signature *known);

// Adds it to `wanted`. What it leaves unsaid comes from `known`. One that cannot be met adds an
// unknown value if it is numbered, and else nothing.
void argspec_add(const struct argspec *argspec, const struct signature *known,
                 struct signature *wanted);

// -a, -A and -R: which values of which functions the user wants.
#pragma once

#include "filter/triggers.h"
#include "symbols/signature.h"

struct value_options {
    bool automatic;
    string_vec arguments;
    string_vec results;
};

struct argspecs {
    VEC(struct function_specs) items;
    bool wants_all;
};

// An argument that --where tests is stored too. Borrows the triggers.
struct error *argspecs_init(struct argspecs *argspecs, const struct value_options *options,
                            const struct filter_options *filters, const struct triggers *triggers);
void argspecs_fini(struct argspecs *argspecs);

static inline bool argspecs_exist(const struct argspecs *argspecs)
{
    return argspecs->wants_all || argspecs->items.count;
}

bool argspecs_cover(const struct argspecs *argspecs, const struct function_record *function,
                    const char *module_path);

// Fills `wanted`. `known` is all that DWARF or a prototype says, or NULL. Appends a sentence for
// each argspec that cannot be met.
void argspecs_apply(const struct argspecs *argspecs, const struct function_record *function,
                    const char *module_path, const struct signature *known,
                    struct signature *wanted, string_vec *refusals);

// Appends a sentence for each pattern that has matched nothing so far.
void argspecs_warnings(const struct argspecs *argspecs, string_vec *sentences);

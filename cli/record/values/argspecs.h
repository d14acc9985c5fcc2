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

// Whether -A or --where asks for arguments of that function.
bool argspecs_name_arguments(const struct argspecs *argspecs,
                             const struct function_record *function, const char *module_path);

struct description {
    struct function_record function;
    const char *module_path;
    const struct signature *known; // All that DWARF or a prototype says, or NULL.
    const char *advice;            // Without that: why, or how to get it.
};

// Fills `wanted`. Appends a sentence for each argspec that cannot be met.
void argspecs_apply(const struct argspecs *argspecs, const struct description *description,
                    struct signature *wanted, string_vec *refusals);

// These two are about one of `items`. For each thing that it asks for, the second appends a
// sentence on why that function cannot give it, or else NULL.
bool argspecs_item_covers(const struct argspecs *argspecs, size_t index,
                          const struct function_record *function, const char *module_path);
void argspecs_item_refusals(const struct argspecs *argspecs, size_t index,
                            const struct description *description, string_vec *refusals);

// Appends a sentence for each pattern that has matched nothing so far.
void argspecs_warnings(const struct argspecs *argspecs, string_vec *sentences);

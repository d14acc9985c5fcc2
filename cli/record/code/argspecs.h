// -a, -A and -R: which values of which functions the user wants.
#pragma once

#include "filter/triggers.h"
#include "symbols/signature.h"

struct value_options {
    bool automatic;
    string_vec arguments;
    string_vec results;
};

extern const struct option_group value_option_group;

struct wishes {
    VEC(struct wish) items;
    bool wants_all;
};

// An argument that --where tests is wished for too. Borrows the triggers.
struct error *wishes_init(struct wishes *wishes, const struct value_options *options,
                          const struct filter_options *filters, const struct triggers *triggers);
void wishes_fini(struct wishes *wishes);

static inline bool wishes_exist(const struct wishes *wishes)
{
    return wishes->wants_all || wishes->items.count;
}

bool wishes_cover(const struct wishes *wishes, const struct function_record *function,
                  const char *module_path);

// Fills `wanted`. `known` is all that DWARF or a prototype says, or NULL. Appends a sentence for
// each wish that cannot be granted.
void wishes_grant(const struct wishes *wishes, const struct function_record *function,
                  const char *module_path, const struct signature *known, struct signature *wanted,
                  string_vec *refusals);

// Appends a sentence for each pattern that has matched nothing so far.
void wishes_warnings(const struct wishes *wishes, string_vec *sentences);

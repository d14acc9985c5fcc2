// Arguments and return values. The recorder says which words it wants, and makes sense of them.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

// A function's fetch list, which may have to be asked for. NULL if it has none.
const struct fetch_list *values_fetch_list(struct function function);

// Whether its arguments are all in integer registers, and it has no result.
bool values_are_fast(const struct fetch_list *fetch_list);

// Writes the raw events that come before a call, or before a return. `saved` is as for
// arch_saved_register().
void values_emit(const struct site *site, bool of_result, const uintptr_t *saved,
                 const uintptr_t *slot);

// The same for the entry points, if the values are quick.
void values_emit_quickly(const struct site *site, const uintptr_t *saved);

// Arguments and return values. The recorder says which words it wants, and makes sense of them.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

// A function's probe, which may have to be asked for. NULL if it has none.
const struct probe *values_probe(struct function function);

// Whether its arguments are all in integer registers, and it has no result.
bool values_are_quick(const struct probe *probe);

// Writes the cells that come before a call, or before a return. `saved` is as for
// arch_saved_register().
void values_emit(const struct site *site, bool of_result, const uintptr_t *saved,
                 const uintptr_t *slot);

// The same for the entry points, if the values are quick.
void values_emit_quickly(const struct site *site, const uintptr_t *saved);

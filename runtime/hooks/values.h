// Arguments and return values. The recorder says which words it wants, and makes sense of them.
#pragma once

#include "base/runtime.h"
#include "hooks/frame_array.h"
#include "hooks/sites.h"

// Writes the values for a call, or for a return. `saved` is as for arch_saved_register().
void values_emit(const struct frame *frame, bool of_result, const uintptr_t *saved);

// Where the call that is beginning will put a result in memory, if it has one.
uintptr_t values_result_address(const struct frame *frame, const uintptr_t *saved);

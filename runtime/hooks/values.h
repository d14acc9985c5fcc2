// Arguments and return values. The recorder says which words it wants, and makes sense of them.
#pragma once

#include "base/runtime.h"
#include "hooks/frame_array.h"
#include "hooks/sites.h"

// Writes the values for a call, or for a return. `saved` is as for arch_saved_register(), or for
// a static probe, as for api_hit_probe().
void values_emit(const struct frame *frame, bool of_result, const uintptr_t *saved);

// Keeps what the return of a call that is beginning will need of its arguments.
void values_keep(struct frame *frame, const uintptr_t *saved);

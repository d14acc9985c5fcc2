// What happens before the libc functions in shims.def.
#pragma once

#include "base/runtime.h"

// Called by each shim with its arguments. Returns the function to jump to.
void *shim_before(unsigned index, const uintptr_t *registers, uintptr_t *slot);

// What happens before the libc functions in shims.def.
#pragma once

#include "runtime.h"

// Looks up the real functions now: later it may have to be done in a vfork child or a handler.
void shims_resolve(void);

// Called by each shim with its arguments. Returns the function to jump to.
void *shim_before(unsigned index, const uintptr_t *registers, uintptr_t *slot);

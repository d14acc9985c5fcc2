// Calls made before the runtime is relocated, by other libraries' ifunc resolvers.
#pragma once

#include "base/runtime.h"

// Touches nothing that needs relocation. `target` is the function, where the hook names it.
void early_call_keep(uintptr_t pc, uintptr_t target);

// Records the kept calls, if there are any, without durations.
void early_calls_emit(void);

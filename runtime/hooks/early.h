// Calls made before the runtime is relocated, by other libraries' ifunc resolvers.
#pragma once

#include "base/runtime.h"

// Touches nothing that needs relocation. `target` is the function, where the hook names it.
void early_call_keep(uintptr_t pc, uintptr_t target);

bool early_calls_waiting(void);

// Records the kept calls, without durations. The thread must be attached.
void early_calls_emit(void);

// What the runtime exports for the libraries in companions/.
#pragma once

#include "base/runtime.h"

// The address that a stub stands for, or else `address` itself.
EXPORT uintptr_t ftrace_c_return_address(uintptr_t address);

// Only the runtime for --heap has these. The first counts this thread's allocations so far.
EXPORT size_t ftrace_c_allocation_count(void);
EXPORT void *ftrace_c_allocated(void *block, size_t size);
EXPORT void *ftrace_c_freeing(void *block);

// Functions and files that need care where the tracer adds hooks of its own.
#pragma once

#include <stdbool.h>

// The tracer's own hooks, and start-up code, which is outside every function.
bool denylist_has(const char *symbol);

// It returns twice or never, or looks at its return address, which must then be left alone.
bool denylist_is_entry_only(const char *symbol);

// Whether --waits follows calls of this name, so that --libcall need not.
bool denylist_is_followed(const char *symbol);

// Whether a jump to it stands for another jump.
bool denylist_is_thunk(const char *symbol);

// Changing the code of loaded modules, for library calls and for patches.
#pragma once

#include <link.h>

#include "base/runtime.h"

// The entry point, for the auditor: a module has just been mapped or, with no `map`, all those of a
// dlopen have. The runtime may not be relocated yet, so this uses no pointer that the loader fills
// in.
void code_hear_auditor(const struct link_map *map, void *first_stack);

// Changes the modules that are new. It calls libc, so it is not for hooks.
void code_adapt(void);

// Changing the code of loaded modules, for library calls and for patches.
#pragma once

#include <link.h>

#include "base/runtime.h"

// A module's segment of code. Its start is 0 for any other kind.
struct segment {
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    int protection;
};

// Makes the segment writable, and gives memory that 32-bit distances reach from all of it. NULL if
// either fails. Other threads may be running the code, so it stays executable.
void *segment_open(const struct segment *segment, size_t near_bytes);
void segment_close(const struct segment *segment);

// The entry point, for the auditor: patches a module that has just been mapped. The runtime may not
// be relocated yet, so this uses no pointer that the loader fills in.
void code_patch_early(const struct link_map *map, void *first_stack);

// Changes the modules that are new. It calls libc, so it is not for hooks.
void code_adapt(void);

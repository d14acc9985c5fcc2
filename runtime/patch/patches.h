// Hooks for functions that were built without any. The recorder works out each patch.
#pragma once

#include "patch/segment.h"

// `changes` is a struct patches.
void patches_apply(const struct segment *segment, const void *changes);

// For an address in a trampoline, one in its function. Any other stays as it is.
uintptr_t patches_origin(uintptr_t address);

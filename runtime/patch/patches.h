// Hooks for functions that were built without any, and for static probes. The recorder works out
// each patch.
#pragma once

#include "patch/segment.h"

// `changes` is a struct patches.
void patches_apply(const struct segment *segment, const void *changes) INTERNAL;

// False if -P is in use, and the caller is code whose runtime reads return addresses. It may ask
// the recorder.
bool patches_may_hook_return(uintptr_t returns_to);

// For an address in a trampoline, one in its function. Any other stays as it is.
uintptr_t patches_origin(uintptr_t address);

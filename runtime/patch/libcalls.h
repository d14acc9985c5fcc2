// Calls into shared libraries.
//
// Each call or jump through an imported function's address is made to go through a thunk first,
// which enters the -mfentry hook and then jumps on by the same address. The loader's tables are not
// touched, so lazy binding, symbol versions, ifuncs and the equality of function pointers all stay
// as they were. The recorder finds the instructions.
#pragma once

#include "patch/segment.h"
#include "session/modules.h"

// `changes` is a struct redirections.
void libcalls_redirect(const struct segment *segment, const void *changes) INTERNAL;

// The function whose thunk has an address. Its id is 0 for any other.
struct function libcalls_function(uintptr_t address);

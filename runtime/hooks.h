// The C side of the entry points. `sp` is the stack pointer as it was at the call to the hook.
#pragma once

#include "runtime.h"

void hook_mcount(uintptr_t pc, uintptr_t *sp, uintptr_t *fp);
void hook_fentry(uintptr_t pc, uintptr_t *sp, uintptr_t *fp);
void hook_return(uintptr_t slot);
void hook_function_enter(uintptr_t target, uintptr_t returns_to, uintptr_t *sp, uintptr_t *fp);
void hook_function_exit(uintptr_t target, uintptr_t returns_to, uintptr_t *sp, uintptr_t *fp);

// What the entry points call when their own common case does not apply. `sp` is the stack pointer
// as it was at the call to the hook, and `pc` is where the hook returns to.
#pragma once

#include "runtime.h"

void hook_mcount(uintptr_t pc, const uintptr_t *sp, const uintptr_t *fp);
void hook_fentry(uintptr_t pc, const uintptr_t *sp, const uintptr_t *fp);
void hook_function_enter(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                         const uintptr_t *fp);
void hook_function_exit(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                        const uintptr_t *fp);

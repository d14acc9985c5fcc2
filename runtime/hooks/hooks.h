// What the entry points call when their own common case does not apply. `sp` is the stack pointer
// as it was at the call to the hook, whose return address is in the word below. `found` is the site
// if the entry point got that far.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

void hook_mcount(const struct site *found, const uintptr_t *sp, const uintptr_t *fp);
void hook_fentry(const struct site *found, const uintptr_t *sp, const uintptr_t *fp);
void hook_function_enter(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                         const uintptr_t *fp, const struct site *found);
void hook_function_exit(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                        const uintptr_t *fp);

// A function has returned to a stub.
void hook_return(uintptr_t slot);

// Finds the calls that began while the hooks were disabled, or were filtering by other rules.
//
// It goes up the stack by the function tables' slot rules, which are exact, and stops at a frame
// that is known or where there is no rule. So the path is whole up to the first function without
// hooks.
#pragma once

#include "base/runtime.h"

// Opens those above the frame with this slot. `fp` is its caller's frame pointer, or NULL.
void callers_recover(uintptr_t slot, uintptr_t returns_to, const uintptr_t *fp);

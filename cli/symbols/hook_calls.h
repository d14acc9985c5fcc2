// The instructions that call hooks, and how each is switched off. The code is in arch/.
//
// A change of one unit turns such an instruction into another of the same length that does no harm.
// A unit is CPU_INSTRUCTION_ALIGNMENT bytes. So it can be switched while threads run it, and one
// that is inside the hook still returns to the right place.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/binary.h"
#include "symbols/inspect.h"

struct hook_call {
    uint64_t address;  // Of that unit.
    uint32_t function; // An index into the binary's functions.
    uint32_t on;
    uint32_t off;
    bool is_exit;
    bool is_own;        // It reports that function and no other, such as one that is inlined there.
    bool in_trampoline; // `address` is of a patch's jump instead, and the unit is where that leads.
};
typedef VEC(struct hook_call) hook_call_vec;

// Those that can be switched, in order of address. `hooks` is a set of enum hook_kind.
hook_call_vec hook_calls_find(const struct binary *binary, const symbol_vec *functions,
                              unsigned hooks);

// The one that a patch adds. False if it cannot be switched.
bool hook_call_of_patch(const struct binary *binary, const symbol_vec *functions,
                        const struct patch *patch, struct hook_call *call);

// Where a patch's jump at `address` leads, or 0 if the bytes are none.
uint64_t hook_jump_target(const uint8_t bytes[CPU_PATCH_BYTES], uint64_t address);

// ---- For arch/

enum callee {
    CALLEE_UNKNOWN,
    CALLEE_OTHER,
    CALLEE_MCOUNT,
    CALLEE_FENTRY,
    CALLEE_ENTER,
    CALLEE_EXIT
};

static inline enum callee hook_callee_named(const char *name)
{
    unsigned hook = inspect_hook_named(name);
    return hook == HOOKS_MCOUNT                           ? CALLEE_MCOUNT
           : hook == HOOKS_FENTRY                         ? CALLEE_FENTRY
           : hook                                         ? CALLEE_ENTER
           : strcmp(name, "__cyg_profile_func_exit") == 0 ? CALLEE_EXIT
                                                          : CALLEE_OTHER;
}

// The instructions that call hooks, and how each is switched off. The code is in arch/.
//
// One byte turns such an instruction into another of the same length that does no harm. So it can
// be switched while threads run it, and one that is inside the hook still returns to the right
// place.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/binary.h"

struct hook_call {
    uint64_t address;  // Of that byte.
    uint32_t function; // An index into the binary's functions.
    uint8_t on;
    uint8_t off;
    bool is_exit;
    bool is_own;        // It reports that function and no other, such as one that is inlined there.
    bool in_trampoline; // `address` is of a patch's jump instead, and the byte is where that leads.
};
typedef VEC(struct hook_call) hook_call_vec;

// Those that can be switched, in order of address. `hooks` is a set of enum hook_kind.
hook_call_vec hook_calls_find(const struct binary *binary, const symbol_vec *functions,
                              unsigned hooks);

// The one that a patch adds. False if it cannot be switched.
bool hook_call_of_patch(const struct binary *binary, const symbol_vec *functions,
                        const struct patch *patch, struct hook_call *call);

enum { HOOK_JUMP_BYTES = 5 };

// Where a patch's jump at `address` leads, or 0 if the bytes are none.
uint64_t hook_jump_target(const uint8_t bytes[HOOK_JUMP_BYTES], uint64_t address);

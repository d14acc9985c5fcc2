// The filters that can be decided when a call is entered: -F, -N, -H, -L, -Z and -D.
// The runtime, the recorder and the readers all use this one rule.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What the user's patterns say about one function.
enum action {
    ACTION_INCLUDE = 1,    // -F
    ACTION_EXCLUDE = 2,    // -N
    ACTION_HIDE = 4,       // -H, -L, -Z
    ACTION_GOAL = 8,       // -C
    ACTION_COUNT = 16,     // --count-in
    ACTION_COUNT_ARC = 32, // --count, --adaptive
    ACTION_VALUES = 64,    // -a, -A, -R
    ACTION_ENTRY_ONLY = 128,
};

// A scope is the number of levels that may still be shown below a call, or SCOPE_EXCLUDED.
#define SCOPE_UNLIMITED 0x7fffffffU
#define SCOPE_EXCLUDED 0xffffffffU

struct scope_rules {
    uint32_t root;      // The scope outside every call: 0 with -F, else max_depth.
    uint32_t max_depth; // Counted afresh from each -F match.
};

// Turns the caller's scope into the callee's. Returns whether the call is shown.
static inline bool scope_enter(const struct scope_rules *rules, unsigned action, uint32_t *scope)
{
    if (*scope == SCOPE_EXCLUDED || (action & ACTION_EXCLUDE)) {
        *scope = SCOPE_EXCLUDED;
        return false;
    }
    if (action & ACTION_INCLUDE)
        *scope = rules->max_depth;
    if ((action & ACTION_HIDE) || *scope == 0)
        return false;
    --*scope;
    return true;
}

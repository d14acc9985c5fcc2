// How to make a function call a hook first, if that is sure to be safe. The code is in arch/.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/binary.h"

// What must be known of a whole binary.
struct branch_survey {
    count_vec targets; // Sorted: of all jumps, and of calls, other than tail calls and calls of a
                       // function.
    bool *is_opaque;   // By function: it jumps by a register, or cannot all be decoded.
};

void branch_survey_init(struct branch_survey *survey, const struct binary *binary,
                        const symbol_vec *functions);
void branch_survey_fini(struct branch_survey *survey);

// Whether a function begins with room for a patch, so that it needs no survey.
bool prologue_patch_padding(const struct binary *binary, const struct symbol *function,
                            struct patch *patch);

// Moves its first instructions. Gives the reason if it cannot, or else NULL.
const char *prologue_patch_code(const struct binary *binary, const struct symbol *function,
                                const struct branch_survey *survey, bool is_opaque,
                                struct patch *patch);

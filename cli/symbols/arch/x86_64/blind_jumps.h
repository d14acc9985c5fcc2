// Tells the indirect jumps whose targets landings.c has found from the rest.
#pragma once

#include "symbols/arch/x86_64/decoded.h"
#include "symbols/landings.h"

// What a function's instructions have shown.
struct jump_evidence {
    bool jumps_indirectly;
    bool has_table;   // Of distances from the table to places in the function.
    bool takes_label; // It has an address in itself as a constant, which it may add to.
};

// Whether a jump to a function stands for an indirect one, as with retpolines. It may be NULL.
bool blind_jumps_is_thunk(const struct symbol *function);

// Appends those of one function.
void blind_jumps_find(const struct binary *binary, const symbol_vec *functions,
                      const struct symbol *function, struct jump_evidence evidence,
                      blind_jump_vec *jumps);

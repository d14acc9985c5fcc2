// What functions do with the word that a hook takes for their return address, and replaces. The
// code is in arch/.
#pragma once

#include "symbols/binary.h"

// Set the first two fields, which are borrowed, and zero the rest.
struct return_uses {
    const struct binary *binary;
    const symbol_vec *functions;
    VEC(struct return_use) known; // By function. Each is read when it is first needed.
    id_vec jumps;                 // Indexes of the functions that those jump to.
    uint32_t search_count;
};

void return_uses_fini(struct return_uses *uses);

// Whether a function shows that it is entered without a call, as a coroutine's first and last are.
// Then the word is something else, or is past the end of the stack.
bool return_uses_has_none(struct return_uses *uses, const struct symbol *function);

// Whether a function reads the word, or one does that it leads to by direct tail calls.
bool return_uses_reads(struct return_uses *uses, const struct symbol *function);

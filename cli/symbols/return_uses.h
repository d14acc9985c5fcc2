// What functions do with the word that a hook takes for their return address, and replaces.
#pragma once

#include "symbols/binary.h"

struct return_use {
    bool is_known;
    bool returns;
    bool reads;
    uint32_t first_jump;
    uint32_t jump_count;
    uint32_t search; // The latest that came by.
};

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

// ---- For arch/, which has the code of the first two

// Sets `returns` and `reads`, and notes each direct jump.
void return_use_read(struct return_uses *uses, const struct symbol *function,
                     struct return_use *use);

// Whether it begins with something that no callee could do.
bool return_use_begins_uncalled(const struct binary *binary, const struct symbol *function);

void return_uses_note_jump(struct return_uses *uses, const struct symbol *function,
                           uint64_t target);

// Where control can arrive in a binary's code, other than by a call or from the instruction before.
#pragma once

#include "symbols/return_slots.h"

// A jump whose targets are not known, though they lie in one function.
struct blind_jump {
    uint64_t function; // Its address.
    struct frame_rule frame;
};

typedef VEC(struct blind_jump) blind_jump_vec;

struct landings {
    const struct binary *binary;
    const symbol_vec *functions;
    uint8_t *entries;           // Like the next two: a direct call leads there, or a pointer.
    uint8_t *certain;           // A bit for each byte of code: a direct branch or a symbol has it.
    uint8_t *possible;          // Likewise: something that looks like its address exists.
    bool *runs_on;              // By function: its last instruction may lead to the byte after it.
    blind_jump_vec blind_jumps; // Sorted by function.
};

// Borrows both. It reads all of the binary's code and data.
void landings_init(struct landings *landings, const struct binary *binary,
                   const symbol_vec *functions);
void landings_fini(struct landings *landings);

// Whether something is known to lead into [start, end).
bool landings_are_certain(const struct landings *landings, uint64_t start, uint64_t end);

// Whether a table or a pointer may lead to an address. That of a function's start counts only if it
// seems to be a label's.
bool landings_are_possible(const struct landings *landings, uint64_t address);

// Whether a blind jump of `function` may lead to an address in its prologue. `grows_frame` says
// that the prologue goes on from there to take more of the stack.
bool landings_are_unknown(const struct landings *landings, const struct symbol *function,
                          uint64_t address, bool grows_frame);

// ---- For arch/

// Marks what the instructions show, and lists the blind jumps. The code is in arch/.
void landings_survey(struct landings *landings);

// `bits` is one of the two maps.
void landings_mark(const struct landings *landings, uint8_t *bits, uint64_t address);

// The start of a function is where calls go.
void landings_mark_unless_start(const struct landings *landings, uint8_t *bits, uint64_t address);

// A direct branch in `function`.
void landings_note_branch(const struct landings *landings, const struct symbol *function,
                          uint64_t target, bool is_call);

// The index of a function's first, among the first `count`.
size_t blind_jumps_first(const blind_jump_vec *jumps, size_t count, uint64_t function);

// For an instruction that takes an address in the code.
void landings_note_address(const struct landings *landings, uint64_t address);

// Whether something shows that a function is called, and not only jumped to.
bool landings_is_entry(const struct landings *landings, uint64_t address);

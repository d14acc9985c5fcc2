// Machine instructions. The code is in arch/.
#pragma once

#include "symbols/binary.h"
#include <ftrace-c/session.h>

struct instruction {
    uint8_t size_bytes;
    bool is_call;
    bool is_jump;             // With or without a condition.
    uint64_t target;          // Of either, if it is direct; else 0.
    uint64_t operand_address; // Of an operand in memory, if that is fixed; else 0.
    char text[128];
};

// False if the bytes there are no instruction. `text` is set only `with_text`.
bool instruction_decode(const struct binary *binary, uint64_t address, bool with_text,
                        struct instruction *instruction);

// Where the call that ends at an address goes, if it looks like a direct one; else 0.
uint64_t instruction_call_target(const struct binary *binary, uint64_t return_address);

// Where a function starts by its debug information and frame table, which may be after its padding.
uint64_t instructions_described_start(const struct binary *binary, uint64_t address);

// How the function with this code signs its return address.
enum signing { SIGNING_NONE, SIGNING_KEY_A, SIGNING_KEY_B, SIGNING_OTHER };
enum signing instructions_signing(const struct binary *binary, uint64_t address, size_t size);

// A call or a jump through a word in memory, or a load of that word.
struct branch {
    uint64_t operand; // The instruction's last four bytes, which hold the distance to that word.
    uint64_t got_slot;
    bool escapes; // It is a load, and the address may be used for more than calls.
};

typedef VEC(struct branch) branch_vec;

// All those through the words that are the sorted `slots`.
branch_vec instructions_through(const struct binary *binary, const symbol_vec *slots);

// A function may move or spoil an argument before it calls its hook. Changes the fetch of a
// register at the entry into one that works there. Gives how many low bytes are intact, or 0.
unsigned instructions_follow(const struct binary *binary, uint64_t address, struct fetch *fetch);

// What an instruction does to an integer register. Registers have their DWARF numbers.
struct move {
    enum { MOVE_SPOIL, MOVE_COPY, MOVE_STORE, MOVE_LOAD } kind;
    unsigned target; // The one that is stored, for MOVE_STORE.
    unsigned source; // Or that which the address counts from.
    int64_t offset;
    unsigned size_bytes;
};

typedef VEC(struct move) move_vec;

// Those of the instructions from an address up to the first branch. Keeping the lowest bit of a
// register, as for a bool, is a copy of one byte.
move_vec instructions_moves(const struct binary *binary, uint64_t address);

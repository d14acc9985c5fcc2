// Machine instructions. The code is in arch/.
#pragma once

#include "symbols/binary.h"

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

// One step of unwinding by a binary's call frame information, whatever its rules and expressions.
#pragma once

#include <cpu.h>

#include "symbols/binary.h"

// A copy of a thread's stack, from the address `start` up.
struct stack_copy {
    uint64_t start;
    const uint8_t *bytes;
    size_t size_bytes;
};

static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - stack->start;
    if (stack->size_bytes < sizeof *word || offset > stack->size_bytes - sizeof *word)
        return false;
    memcpy(word, stack->bytes + offset, sizeof *word);
    return true;
}

enum frame_step { STEP_TAKEN, STEP_FAILED, STEP_NO_RULE };

// Replaces `registers`, those of the code at `address` in the file, with its caller's. They change
// only if the step is taken.
enum frame_step frame_step(const struct binary *binary, uint64_t address,
                           const struct stack_copy *stack, uint64_t registers[CPU_REGISTER_COUNT]);

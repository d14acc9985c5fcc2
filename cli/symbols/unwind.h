// Finds a sampled thread's callers, in a copy of its stack.
//
// Most frames lie at a fixed distance from the stack or frame pointer, and those rules are cached.
// The frame table's other rules are left to frame_step(). Code that has none is taken to keep a
// frame pointer, if that points just above the stack pointer. Past the end of the copy, the
// kernel's own walk of the frame pointers goes on for as long as it is sound.
#pragma once

#include <cpu.h>

#include "symbols/binary.h"

struct stack_sample {
    uint64_t registers[CPU_REGISTER_COUNT];
    bool
        lacks_fp; // Then the first frame record above the frame that needs it is taken for its own.
    const uint8_t *stack; // From the stack pointer up.
    size_t stack_bytes;
    const uint64_t *chain; // The return addresses that the kernel found by frame pointers.
    size_t chain_count;
    const uint64_t
        *kernel_chain; // Where it was in the kernel, and then the return addresses there.
    size_t kernel_chain_count;
};

// A process's code. `find` gives NULL where there is no file, or else what to add to its addresses.
struct code_finder {
    const struct binary *(*find)(void *context, uint64_t address, uint64_t *bias);
    void *context;
};

struct unwound_frame {
    uint64_t address;
    bool is_return; // Else the thread was stopped there.
};

typedef VEC(struct unwound_frame) unwound_vec;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

// Replaces `frames`, innermost first. Returns whether the outermost was reached.
bool unwind(struct unwinder *unwinder, struct code_finder code, const struct stack_sample *sample,
            unwound_vec *frames);

// Turns a sample into the functions on its stack.
#pragma once

#include "record/code/code.h"
#include "record/sample/trampolines.h"
#include "symbols/unwind.h"

struct namer {
    struct code *code;
    struct maps *maps; // These two are of the sample in hand.
    const trampoline_run_vec *trampolines;
    struct unwinder *unwinder;
    unwound_vec frames;
    uint32_t unknown_code;
};

void namer_init(struct namer *namer, struct code *code);
void namer_fini(struct namer *namer);

struct named_stack {
    id_vec functions; // The runtime's ids, innermost first. It starts at main, if it has that.
    uint32_t leaf;    // The first, or the part of it that has the instruction.
    uint64_t leaf_offset;
    bool is_tracers;
    bool is_whole;
};

// Replaces `stack`.
void namer_name_stack(struct namer *namer, struct maps *maps, const trampoline_run_vec *trampolines,
                      const struct stack_sample *sample, struct named_stack *stack);

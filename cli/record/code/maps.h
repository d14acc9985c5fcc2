// The code that a process has mapped, and the functions on a stack in it.
#pragma once

#include "record/code/tailcall.h"
#include "symbols/unwind.h"

// A zeroed one is empty.
struct maps {
    pid_t pid;
    VEC(struct region {
        struct mapping mapping;
        struct code_module *module; // NULL until a sample needs it.
    }) regions;                     // A later one hides what it overlaps.
};

// Copies the mapping's path.
void maps_map(struct maps *maps, struct mapping mapping);
void maps_copy(struct maps *maps, const struct maps *from);
void maps_fini(struct maps *maps);

// Adds the code that the process has mapped by now.
void maps_read(struct maps *maps, int maps_fd);

// The id of the named function that starts at an address, or 0.
uint32_t maps_function_at(struct maps *maps, struct code_map *code_map, uint64_t address);

// What all spaces share. Set the first three, and zero the rest.
struct namer {
    struct code_map *code_map;
    struct tailcalls *tailcalls;
    struct unwinder *unwinder;
    unwound_vec frames;
    uint32_t unknown_code;
};

struct named_stack {
    id_vec functions; // The runtime's ids, innermost first. It starts at main, if it has that.
    uint32_t leaf;    // The first, or the part of it that has the instruction.
    uint64_t leaf_offset;
    bool is_tracers;
    bool is_whole;
};

// Replaces `stack`.
void maps_name_stack(struct maps *maps, struct namer *namer, const struct stack_sample *sample,
                     struct named_stack *stack);

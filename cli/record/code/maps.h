// The code that a process has mapped, and the functions on a stack in it.
#pragma once

#include "record/code/tailcall.h"
#include "symbols/unwind.h"

// A zeroed one is empty.
struct space {
    pid_t pid;
    VEC(struct region {
        struct mapping mapping;
        struct code_module *module; // NULL until a sample needs it.
    }) regions;                     // A later one hides what it overlaps.
};

// Copies the mapping's path.
void space_map(struct space *space, struct mapping mapping);
void space_copy(struct space *space, const struct space *from);
void space_fini(struct space *space);

// Adds the code that the process has mapped by now.
void space_read_maps(struct space *space, int maps_fd);

// The id of the named function that starts at an address, or 0.
uint32_t space_function_at(struct space *space, struct catalog *catalog, uint64_t address);

// What all spaces share. Set the first three, and zero the rest.
struct namer {
    struct catalog *catalog;
    struct tails *tails;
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
void space_name_stack(struct space *space, struct namer *namer, const struct snapshot *snapshot,
                      struct named_stack *stack);

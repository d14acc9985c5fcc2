// The kernel's part of a stack.
#pragma once

#include "perf/kallsyms.h"
#include "record/code/code_map.h"

// A zeroed one names no function but KERNEL_MODULE.
struct kernel_frames {
    struct kallsyms kallsyms;
    struct map by_address; // To a function.
    uint32_t root;
};

void kernel_frames_fini(struct kernel_frames *frames);

// Puts them before the program's `functions`, innermost first.
void kernel_frames_add(struct kernel_frames *frames, struct code_map *code_map,
                       const uint64_t *chain, size_t count, id_vec *functions);

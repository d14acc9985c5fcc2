// Finds the place in a file of a sampled address, even if -P has moved the instruction.
#pragma once

#include "record/code/maps.h"

// One process's, as its runtime has told of them. They are not trusted.
typedef VEC(struct trampoline_run) trampoline_run_vec;

struct code_place {
    struct code_module *module; // NULL if there is no instruction in a file that it stands for.
    uint64_t in_file;
    bool is_tracers; // A patch has added it.
};

struct code_place trampolines_locate(const trampoline_run_vec *runs, struct maps *maps,
                                     struct code_map *code_map, uint64_t address);

// The code that a process has mapped.
#pragma once

#include "record/code/code_map.h"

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

// NULL for code that is in no file. `in_file` is the address as the file has it.
struct code_module *maps_find(struct maps *maps, struct code_map *code_map, uint64_t address,
                              uint64_t *in_file);

// The id of the named function that starts at an address, or 0.
uint32_t maps_function_at(struct maps *maps, struct code_map *code_map, uint64_t address);

// The code that a process has mapped.
#pragma once

#include "record/code/code_map.h"

// A zeroed one is empty.
struct maps {
    pid_t pid;
    VEC(struct region {
        struct mapping mapping;
        struct code_module *module; // NULL until a sample needs it.
        uint64_t image_start; // Of all of its file, with the data. Only maps_read() sets these.
        uint64_t image_end;
    }) regions; // A later one hides what it overlaps.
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
// The name of the function that starts there, or of the part of a global that does and is no larger
// than `size_bytes`, unless that is 0. NULL if there is none. It lasts until the next call.
const char *maps_name_at(struct maps *maps, struct code_map *code_map, uint64_t address,
                         uint32_t size_bytes);

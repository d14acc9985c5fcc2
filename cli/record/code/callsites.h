// For --callsite: the calls of a function from one line get an id of their own. So hooks write no
// more than they do without it, and the trace takes only as much as it needs to tell them apart.
#pragma once

#include "record/code/code_map.h"

// `address` is in the module's file, inside the call instruction, or for a function that
// `is_inlined` inside its code. Gives `function` itself if that place is not worth telling.
uint32_t callsites_find(struct code_map *map, uint32_t function, struct code_module *module,
                        uint64_t address, bool is_inlined);
// Where libc calls back from says nothing, and its debug file is slow to read.
bool callsites_leave_out(const char *module_path);

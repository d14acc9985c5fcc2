// Finds the instructions by which a module calls into libraries, and names what they call.
#pragma once

#include "record/code/code_map.h"

// The modules of one process, in the order in which the loader searches them.
typedef VEC(struct code_module *) module_vec;

// A zeroed one is ready.
struct libcalls {
    VEC(struct export_table) exports;
    VEC(struct finding) findings;
    struct map functions; // From (a table, a name's number in it) to an id.
};

void libcalls_fini(struct libcalls *libcalls);

// Does beforehand the slow part of libcalls_find(), for one module that it will look at.
void libcalls_study(struct libcalls *libcalls, struct code_module *module, bool is_caller);

// A struct redirections in the shared memory. Its size is 0 if there are none.
struct extent libcalls_find(struct libcalls *libcalls, struct code_map *code_map,
                            const module_vec *loaded, struct code_module *module);

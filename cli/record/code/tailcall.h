// A function that ends by jumping to another leaves no return address of its own. Where the call
// that did leave one is direct, the code tells who came between.
#pragma once

#include "record/code/code_map.h"

enum { TAIL_LIMIT = 8 };

// Ids are the runtime's, outermost first.
struct tail_chain {
    uint32_t functions[TAIL_LIMIT];
    size_t count;
};

// A zeroed one is ready.
struct tailcalls {
    struct map by_function; // To an index in `jumps`, plus one.
    struct map owners;
    VEC(id_vec) jumps; // The other functions that one jumps to.
};

// The functions by which the call that returns to `offset` in `holder` came to `callee`. Of several
// ways it takes the shortest.
struct tail_chain tailcalls_between(struct tailcalls *tails, const struct code_map *code_map,
                                    uint32_t holder, uint64_t offset, uint32_t callee);

// The function that a part such as "f.cold" was split from and jumps back to; or else `id`.
uint32_t tailcalls_owner(struct tailcalls *tails, const struct code_map *code_map, uint32_t id);
void tailcalls_fini(struct tailcalls *tails);

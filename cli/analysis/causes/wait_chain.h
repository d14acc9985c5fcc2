// Follows a stretch of one thread to its cause: its longest wait, what the waker was doing
// meanwhile, and so on. No filter applies.
#pragma once

#include "query/waits.h"

struct link {
    // Its kind is WAIT_READY if the thread was pre-empted, and WAIT_LIFE if it ran. Its paths and
    // its waker are those of the longest among the waits that it adds up.
    struct wait_row sum;
    uint64_t other_files; // Waited for in the same call, besides its object.
    uint32_t function;    // Where it ran for longest, if it has hooks; or 0.
    uint64_t function_ns;
};

typedef VEC(struct link) link_vec;

// Leaves `chain` empty if the thread hardly waited.
void wait_chain_follow(const struct query *query, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
                       link_vec *chain);

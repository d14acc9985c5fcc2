// The tables in which one thread counts the calls that are not timed. Nothing in them is trusted.
#pragma once

#include "record/code/tailcall.h"

// A zeroed one is empty.
struct tallies {
    uint32_t thread; // Its id in the trace. The owner sets these two.
    bool is_sampled;
    VEC(struct tally_table {
        struct extent extent;
        count_vec written; // By entry.
    }) tables;
};

// Its size is 0 if there is no room.
struct extent tallies_add(struct tallies *tallies, struct arena *arena, uint32_t bits);

// Writes what has been counted since the last time. False if something had been overwritten.
bool tallies_write(struct tallies *tallies, struct catalog *catalog, struct tails *tails);

// The thread must be dead.
void tallies_fini(struct tallies *tallies, struct arena *arena);

// The tables in which one thread counts the calls that are not timed. Nothing in them is trusted.
#pragma once

#include "record/code/code.h"

// A zeroed one is empty.
struct arc_counts {
    uint32_t thread; // Its id in the trace.
    VEC(struct arc_table {
        struct extent extent;
        count_vec written; // By entry.
    }) tables;
};

// Its size is 0 if there is no room.
struct extent arc_counts_add(struct arc_counts *counts, struct shm *shm, uint32_t thread,
                             uint32_t bits);

// Writes what has been counted since the last time. False if something had been overwritten.
bool arc_counts_write(struct arc_counts *counts, struct code *code, bool is_sampled);

// The thread must be dead.
void arc_counts_fini(struct arc_counts *counts, struct shm *shm);

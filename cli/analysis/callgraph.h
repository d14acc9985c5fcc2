// Functions and cycles, with their arcs: what gprof prints. A cycle is a strongly connected
// component of two or more functions.
#pragma once

#include "analysis/arcs.h"

typedef VEC(const struct arc *) arc_vec;

// A function, or a cycle as a whole.
struct entry {
    const char *label; // NULL for a cycle.
    uint32_t function;
    uint32_t cycle; // Its number from 1, or the number of the one that it is in, or 0.
    uint32_t index; // Its place in `entries`, from 1.
    uint64_t calls;
    uint64_t inner_calls; // Those from itself; for a cycle, from another member.
    uint64_t self_ns;
    uint64_t total_ns;
    arc_vec callers; // Longest first.
    arc_vec callees;
    VEC(const struct entry *) members; // Longest first.
};

struct callgraph {
    struct arcs arcs;
    struct entry *functions; // By id.
    struct entry *cycles;    // By number. The first is unused.
    size_t function_count;
    size_t cycle_count;
    VEC(struct entry *) entries; // Those that ran, longest first.
    uint64_t calls;
    uint64_t total_ns;
};

void callgraph_init(struct callgraph *graph, const struct query *query);
void callgraph_fini(struct callgraph *graph);

// Whether an arc stays within one function or one cycle.
bool callgraph_is_inner(const struct callgraph *graph, const struct arc *arc);

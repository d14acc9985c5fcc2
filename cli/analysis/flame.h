// The tree behind a flame graph, with a name and a width for each node.
#pragma once

#include "analysis/comparison.h"

struct flame_options {
    char *weight;
    bool chain;
    bool hot_cold;
    bool reverse;
    bool icicle;
    bool collapse;
    bool per_thread;
};

enum frame_kind { FRAME_FUNCTION, FRAME_THREAD, FRAME_BLOCKED, FRAME_PREEMPTED, FRAME_FOLDED };

struct flame_row {
    char *name;
    enum frame_kind kind;
};

// By node. In a reversed tree a node's own share is that of the paths which end there.
struct flame_values {
    uint64_t *own;
    uint64_t *totals;
};

struct flame {
    struct query *query;
    const struct flame_options *options;
    struct weight weight;
    struct tree tree;
    VEC(struct flame_row) rows; // Unless there is an old side, they start with the functions.
    struct flame_values widths;
    struct flame_values times;
    struct flame_values waits;      // With `hot_cold`.
    struct flame_values old_widths; // With an old side.
    const char *old_path;
};

// Borrows both. Zero `flame` first.
struct error *flame_load(struct flame *flame, struct query *query,
                         const struct flame_options *options);

// The flame of the new side, with the old side's widths. It has no width on paths that are gone.
struct error *flame_load_diff(struct flame *flame, struct comparison *comparison,
                              const struct flame_options *options);
void flame_fini(struct flame *flame);

struct flame_row flame_row_of(const struct flame *flame, uint32_t node);

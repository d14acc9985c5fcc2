// The calling-context tree: one node for each distinct path of rows, over all threads.
//
// Past a limit on nodes, each new path is folded into a node for its last row under one marked
// TREE_FOLDED_ROW. Calls and self times for each row stay exact.
#pragma once

#include "analysis/rows.h"
#include "base/map.h"

enum { TREE_ROOT = 0, TREE_NODE_LIMIT = 1 << 22 };

#define TREE_FOLDED_ROW UINT32_MAX
#define TREE_FOLDED_NAME "[folded paths]"

struct node {
    uint32_t parent; // Always a lower index.
    uint32_t row;
    uint64_t calls;
    uint64_t self_ns;
};

struct tree {
    VEC(struct node) nodes;
    struct map children; // From (parent, row).
    size_t node_limit;
    uint32_t folded; // The node that holds the folded paths, or 0.
};

// A tree with only its root.
void tree_init(struct tree *tree, size_t node_limit);
void tree_fini(struct tree *tree);

// Adds the query's calls, and a warning to it if paths were folded.
void tree_add_query(struct tree *tree, struct query *query, const struct rows *rows);

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t row);

// Finds a child, or makes it.
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t row)
{
    uint32_t child = map_get(&tree->children, map_pair(parent, row));
    return child ? child : tree_add_child(tree, parent, row);
}

// A finished tree's nodes in depth-first order, for going through it without recursion.
struct tree_order {
    uint32_t *nodes;     // The root is first.
    uint32_t *depths;    // By node. The root's is 0.
    uint64_t *totals_ns; // By node: its self time and its descendants'.
};

// `compare` orders siblings, given two `const uint32_t *` nodes. It may read the totals.
void tree_order_init(struct tree_order *order, const struct tree *tree,
                     int (*compare)(const void *, const void *, void *), void *context);
void tree_order_fini(struct tree_order *order);

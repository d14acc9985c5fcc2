// The calling-context tree: one node for each distinct path of rows, over all threads.
//
// Past a limit on nodes, each new path is folded into a node for its last row under one marked
// TREE_FOLDED_ROW. Calls and self times for each row stay exact.
#pragma once

#include "base/map.h"
#include "query/metrics.h"

enum { TREE_ROOT = 0, TREE_NODE_LIMIT = 1 << 22 };

#define TREE_FOLDED_ROW UINT32_MAX
#define TREE_FOLDED_NAME "[folded paths]"

struct node {
    uint32_t parent; // Always a lower index.
    uint32_t row;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t recursive_calls; // Those of `calls` that were collapsed into it.
    uint32_t greatest_depth;  // The most of its row that were open at once, if they were collapsed.
};

struct tree {
    VEC(struct node) nodes;
    struct map children; // From (parent, row).
    size_t width;        // How many metrics there are.
    count_vec counts;    // By node, each metric's self count. Use tree_counts().
    size_t node_limit;
    uint32_t folded; // The node that holds the folded paths, or 0.
};

// A tree with only its root.
void tree_init(struct tree *tree, size_t node_limit, size_t width);
void tree_fini(struct tree *tree);

static inline uint64_t *tree_counts(const struct tree *tree, uint32_t node)
{
    return tree->counts.items + node * tree->width;
}

// Adds the paths of `from`, which it may take over.
void tree_absorb(struct tree *into, struct tree *from);

// Finds or makes a node for each node of `from`, and returns their indexes.
uint32_t *tree_merge_nodes(struct tree *into, const struct tree *from);

// A child, or 0.
static inline uint32_t tree_find(const struct tree *tree, uint32_t parent, uint32_t row)
{
    return map_get(&tree->children, map_pair(parent, row));
}

// Finds a child or makes it, whatever the limit.
uint32_t tree_child_anyhow(struct tree *tree, uint32_t parent, uint32_t row);

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t row);

// Finds a child, or makes it.
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t row)
{
    uint32_t child = tree_find(tree, parent, row);
    return child ? child : tree_add_child(tree, parent, row);
}

// A finished tree's nodes in depth-first order, for going through it without recursion.
struct tree_order {
    uint32_t *nodes;  // The root is first.
    uint32_t *depths; // By node. The root's is 0.
    uint32_t *sizes;  // By node: itself and its descendants.
};

// `compare` orders siblings, given two `const uint32_t *` nodes.
void tree_order_init(struct tree_order *order, const struct tree *tree,
                     int (*compare)(const void *, const void *, void *), void *context);
void tree_order_fini(struct tree_order *order);

// Adds to each node's value those of its descendants.
void tree_accumulate(const struct tree *tree, uint64_t *values);

// By node: its own weight, or that and its descendants'.
uint64_t *tree_weights(const struct tree *tree, struct weight weight);
uint64_t *tree_totals(const struct tree *tree, struct weight weight);

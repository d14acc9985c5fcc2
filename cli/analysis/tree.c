#include "analysis/tree.h"

void tree_init(struct tree *tree, size_t node_limit, size_t width)
{
    *tree = (struct tree){.width = width, .node_limit = node_limit};
    VEC_RESIZE(&tree->counts, width);
    VEC_RESIZE(&tree->nodes, 1);
}

void tree_fini(struct tree *tree)
{
    vec_fini(&tree->nodes);
    map_fini(&tree->children);
    vec_fini(&tree->counts);
}

uint32_t tree_child_anyhow(struct tree *tree, uint32_t parent, uint32_t row)
{
    uint32_t child = tree_find(tree, parent, row);
    if (child)
        return child;
    map_put(&tree->children, map_pair(parent, row), tree->nodes.count);
    VEC_PUSH(&tree->nodes, {.parent = parent, .row = row});
    VEC_RESIZE(&tree->counts, tree->nodes.count * tree->width);
    return tree->nodes.count - 1;
}

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t row)
{
    if (row == TREE_FOLDED_ROW || tree->nodes.count >= tree->node_limit) {
        tree->folded = tree_child_anyhow(tree, TREE_ROOT, TREE_FOLDED_ROW);
        parent = tree->folded;
    }
    return row == TREE_FOLDED_ROW ? parent : tree_child_anyhow(tree, parent, row);
}

uint32_t *tree_merge_nodes(struct tree *into, const struct tree *from)
{
    uint32_t *moved = NEW_ARRAY(uint32_t, from->nodes.count);
    for (size_t i = 1; i < from->nodes.count; i++) {
        const struct node *node = &from->nodes.items[i];
        moved[i] = tree_child(into, moved[node->parent], node->row);
    }
    return moved;
}

void tree_absorb(struct tree *into, struct tree *from)
{
    if (into->nodes.count == 1) {
        struct tree empty = *into;
        *into = *from;
        *from = empty;
    }
    AUTO_FREE uint32_t *moved = tree_merge_nodes(into, from);
    for (size_t i = 1; i < from->nodes.count; i++) {
        const struct node *part = &from->nodes.items[i];
        struct node *node = &into->nodes.items[moved[i]];
        counts_add(tree_counts(into, moved[i]), tree_counts(from, i), into->width);
        node->calls += part->calls;
        node->self_ns += part->self_ns;
        node->recursive_calls += part->recursive_calls;
        node->greatest_depth = MAX(node->greatest_depth, part->greatest_depth);
    }
}

void tree_accumulate(const struct tree *tree, uint64_t *values)
{
    for (size_t i = tree->nodes.count - 1; i > TREE_ROOT; i--)
        counts_add(&values[tree->nodes.items[i].parent], &values[i], 1);
}

uint64_t *tree_weights(const struct tree *tree, struct weight weight)
{
    uint64_t *weights = NEW_ARRAY(uint64_t, tree->nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = &tree->nodes.items[i];
        if (!weight.metric_count)
            weights[i] = weight.is_calls ? node->calls : node->self_ns;
        for (size_t k = 0; k < weight.metric_count; k++)
            counts_add(&weights[i], tree_counts(tree, i) + weight.first_metric + k, 1);
    }
    return weights;
}

uint64_t *tree_totals(const struct tree *tree, struct weight weight)
{
    uint64_t *totals = tree_weights(tree, weight);
    tree_accumulate(tree, totals);
    return totals;
}

void tree_order_init(struct tree_order *order, const struct tree *tree,
                     int (*compare)(const void *, const void *, void *), void *context)
{
    size_t count = tree->nodes.count;
    const struct node *nodes = tree->nodes.items;
    *order = (struct tree_order){.nodes = NEW_ARRAY(uint32_t, count),
                                 .depths = NEW_ARRAY(uint32_t, count),
                                 .sizes = NEW_ARRAY(uint32_t, count)};
    uint32_t *sizes = order->sizes;
    AUTO_FREE uint32_t *starts = NEW_ARRAY(uint32_t, count + 1); // Of each node's children.
    for (size_t i = count; i-- > 0;) {
        sizes[i]++;
        if (i != TREE_ROOT) {
            sizes[nodes[i].parent] += sizes[i];
            starts[nodes[i].parent]++;
        }
    }
    for (size_t i = 1; i <= count; i++)
        starts[i] += starts[i - 1];
    AUTO_FREE uint32_t *children = NEW_ARRAY(uint32_t, count);
    for (size_t i = count - 1; i > TREE_ROOT; i--)
        children[--starts[nodes[i].parent]] = i;

    // Parents come before their children, so a node's place is known when its turn comes.
    AUTO_FREE uint32_t *places = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        size_t child_count = starts[i + 1] - starts[i];
        if (compare && child_count > 1)
            qsort_r(children + starts[i], child_count, sizeof *children, compare, context);
        order->nodes[places[i]] = i;
        uint32_t place = places[i] + 1;
        for (size_t at = starts[i]; at < starts[i + 1]; at++) {
            order->depths[children[at]] = order->depths[i] + 1;
            places[children[at]] = place;
            place += sizes[children[at]];
        }
    }
}

void tree_order_fini(struct tree_order *order)
{
    free(order->nodes);
    free(order->depths);
    free(order->sizes);
}

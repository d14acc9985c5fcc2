#include "analysis/tree.h"

#include "analysis/parallel.h"
#include "base/text.h"

void tree_init(struct tree *tree, size_t node_limit)
{
    *tree = (struct tree){.node_limit = node_limit};
    VEC_RESIZE(&tree->nodes, 1);
}

void tree_fini(struct tree *tree)
{
    vec_fini(&tree->nodes);
    map_fini(&tree->children);
}

static uint32_t find_or_add(struct tree *tree, uint32_t parent, uint32_t row)
{
    uint32_t child = map_get(&tree->children, map_pair(parent, row));
    if (child)
        return child;
    map_put(&tree->children, map_pair(parent, row), tree->nodes.count);
    VEC_PUSH(&tree->nodes, {.parent = parent, .row = row});
    return tree->nodes.count - 1;
}

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t row)
{
    if (row == TREE_FOLDED_ROW || tree->nodes.count >= tree->node_limit) {
        tree->folded = find_or_add(tree, TREE_ROOT, TREE_FOLDED_ROW);
        parent = tree->folded;
    }
    return row == TREE_FOLDED_ROW ? parent : find_or_add(tree, parent, row);
}

struct job {
    const struct rows *rows;
    struct tree **parts; // One for each worker.
};

static void walk(void *context, size_t worker, struct walker *walker)
{
    const struct job *job = context;
    const uint32_t *row_of = job->rows->of_function;
    struct tree *tree = job->parts[worker];
    for (const event_vec *events; (events = walker_read(walker));) {
        VEC_EACH(event, events) {
            if (event_opens(event->kind)) {
                struct call *call = walker_open(walker, event);
                call->node = tree_child(tree, call[-1].node, row_of[event->function]);
                tree->nodes.items[call->node].calls += event->kind == EVENT_ENTER;
            } else {
                const struct call *call = walker_close(walker, event);
                tree->nodes.items[call->node].self_ns += call_self_ns(call);
            }
        }
    }
}

static void merge(struct tree *into, const struct tree *from)
{
    AUTO(free_pointer) uint32_t *moved = NEW_ARRAY(uint32_t, from->nodes.count);
    for (size_t i = 1; i < from->nodes.count; i++) {
        const struct node *node = &from->nodes.items[i];
        moved[i] = tree_child(into, moved[node->parent], node->row);
        into->nodes.items[moved[i]].calls += node->calls;
        into->nodes.items[moved[i]].self_ns += node->self_ns;
    }
}

void tree_add_query(struct tree *tree, struct query *query, const struct rows *rows)
{
    size_t workers = parallel_worker_count(query);
    AUTO(free_pointer) struct tree **parts = NEW_ARRAY(struct tree *, workers);
    parts[0] = tree;
    for (size_t i = 1; i < workers; i++)
        tree_init(parts[i] = NEW(struct tree), tree->node_limit);
    parallel_walk(query, false, walk, &(struct job){rows, parts});
    for (size_t i = 1; i < workers; i++) {
        merge(tree, parts[i]);
        tree_fini(parts[i]);
        free(parts[i]);
    }
    if (tree->folded)
        VEC_PUSH(
            &query->warnings,
            string_format("there are more than %s call paths; the rest are under " TREE_FOLDED_NAME
                          ", without their callers; narrow the trace with -F or -D",
                          text_count(tree->node_limit).text));
}

void tree_order_init(struct tree_order *order, const struct tree *tree,
                     int (*compare)(const void *, const void *, void *), void *context)
{
    size_t count = tree->nodes.count;
    const struct node *nodes = tree->nodes.items;
    *order = (struct tree_order){NEW_ARRAY(uint32_t, count), NEW_ARRAY(uint32_t, count),
                                 NEW_ARRAY(uint64_t, count)};
    AUTO(free_pointer) uint32_t *sizes = NEW_ARRAY(uint32_t, count);
    AUTO(free_pointer)
    uint32_t *starts = NEW_ARRAY(uint32_t, count + 1); // Of each node's children.
    for (size_t i = count; i-- > 0;) {
        order->totals_ns[i] += nodes[i].self_ns;
        sizes[i]++;
        if (i != TREE_ROOT) {
            order->totals_ns[nodes[i].parent] += order->totals_ns[i];
            sizes[nodes[i].parent] += sizes[i];
            starts[nodes[i].parent]++;
        }
    }
    for (size_t i = 1; i <= count; i++)
        starts[i] += starts[i - 1];
    AUTO(free_pointer) uint32_t *children = NEW_ARRAY(uint32_t, count);
    for (size_t i = count - 1; i > TREE_ROOT; i--)
        children[--starts[nodes[i].parent]] = i;

    // Parents come before their children, so a node's place is known when its turn comes.
    AUTO(free_pointer) uint32_t *places = NEW_ARRAY(uint32_t, count);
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
    free(order->totals_ns);
}

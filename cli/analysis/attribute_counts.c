#include "analysis/attribute_counts.h"

#include "analysis/counted_arcs.h"

struct attaching {
    const struct query *query;
    const struct path_options *options;
    bool is_approach;
    struct tree *tree;
    uint32_t *starts;
    bool *is_placed;     // By arc.
    struct map homes;    // From (base, row) to the row's heaviest node.
    struct map arc_ends; // From (the caller's home, row) to the heaviest node with that arc.
    struct map reached;  // Has each (base, function) that has been due.
    id_vec due;          // Functions whose arcs may now have a place.
};

// The node that a thread's paths start under.
static uint32_t base_of(const struct attaching *it, uint32_t thread)
{
    return it->options->thread_rows
               ? tree_child_anyhow(it->tree, TREE_ROOT, it->options->thread_rows[thread])
               : TREE_ROOT;
}

static void keep_heavier(struct map *map, uint64_t key, uint32_t node, const uint64_t *weights)
{
    uint32_t other = map_get(map, key);
    if (!other || weights[node] > weights[other])
        map_put(map, key, node);
}

// Gives each node's key in `arc_ends`.
static uint64_t *find_homes(struct attaching *it)
{
    const struct node *nodes = it->tree->nodes.items;
    size_t count = it->tree->nodes.count;
    AUTO_FREE uint64_t *weights = tree_totals(it->tree, (struct weight){0});
    AUTO_FREE uint32_t *bases = NEW_ARRAY(uint32_t, count);
    for (size_t i = 1; i < count; i++) {
        bases[i] = it->options->thread_rows && !nodes[i].parent ? i : bases[nodes[i].parent];
        keep_heavier(&it->homes, map_pair(bases[i], nodes[i].row), i, weights);
    }
    uint64_t *keys = NEW_ARRAY(uint64_t, count);
    for (size_t i = 1; i < count; i++) {
        uint32_t parent = nodes[i].parent;
        keys[i] = map_pair(parent ? map_get(&it->homes, map_pair(bases[i], nodes[parent].row))
                                  : TREE_ROOT,
                           nodes[i].row);
        keep_heavier(&it->arc_ends, keys[i], i, weights);
    }
    return keys;
}

static uint32_t open_ancestor(const struct tree *tree, uint32_t node, uint32_t row)
{
    while (node != TREE_ROOT && tree->nodes.items[node].row != row)
        node = tree->nodes.items[node].parent;
    return node;
}

static void place(struct attaching *it, const struct counted_arc *arc, uint32_t parent)
{
    const bool *focus = it->options->focus;
    uint32_t row = it->options->rows->of_function[arc->callee];
    uint32_t node = map_get(&it->arc_ends, map_pair(parent, row));
    uint32_t outer =
        !node && it->options->collapse ? open_ancestor(it->tree, parent, row) : TREE_ROOT;
    if (!node)
        node = outer ? outer : tree_child_anyhow(it->tree, parent, row);
    if (!it->is_approach || focus[arc->callee]) {
        it->tree->nodes.items[node].calls += arc->calls;
        it->tree->nodes.items[node].recursive_calls += outer ? arc->calls : 0;
    }
    it->is_placed[arc - it->query->counted_arcs.items] = true;
    uint32_t base = base_of(it, arc->thread);
    if (!map_get(&it->homes, map_pair(base, row)))
        map_put(&it->homes, map_pair(base, row), node);
    if (!map_get(&it->reached, map_pair(base, arc->callee))) {
        map_put(&it->reached, map_pair(base, arc->callee), 1);
        VEC_PUSH(&it->due, arc->callee);
    }
}

static void place_what_is_due(struct attaching *it)
{
    const bool *focus = it->options->focus;
    for (size_t next = 0; next < it->due.count; next++) {
        uint32_t caller = it->due.items[next];
        uint32_t row = it->options->rows->of_function[caller];
        for (size_t i = it->starts[caller]; caller && i < it->starts[caller + 1]; i++) {
            const struct counted_arc *arc = &it->query->counted_arcs.items[i];
            uint32_t home =
                it->is_placed[i] ? 0 : map_get(&it->homes, map_pair(base_of(it, arc->thread), row));
            it->is_placed[i] |= home && it->is_approach && focus[caller];
            if (home && !it->is_placed[i])
                place(it, arc, home);
        }
    }
    it->due.count = 0;
}

// Arcs whose callers are nowhere start a path: first those that nothing could lead to.
static void place_roots(struct attaching *it)
{
    const struct query *query = it->query;
    const bool *focus = it->is_approach ? NULL : it->options->focus;
    for (int round = 0; round < 2; round++) {
        VEC_EACH(arc, &query->counted_arcs) {
            bool is_due = focus ? focus[arc->callee] && (round || !focus[arc->caller])
                                : round || !query->counted_calls[arc->caller];
            if (is_due && !it->is_placed[arc - query->counted_arcs.items])
                place(it, arc, base_of(it, arc->thread));
        }
        place_what_is_due(it);
    }
}

void attribute_counts(const struct query *query, const struct path_options *options,
                      bool is_approach, struct tree *tree)
{
    if (!query->counted_arcs.count)
        return;
    struct attaching it = {.query = query,
                           .options = options,
                           .is_approach = is_approach,
                           .tree = tree,
                           .starts = counted_arcs_index(query, &query->counted_arcs),
                           .is_placed = NEW_ARRAY(bool, query->counted_arcs.count)};
    size_t known_count = tree->nodes.count;
    AUTO_FREE uint64_t *keys = find_homes(&it);
    for (size_t id = 0; id < query->functions.count; id++)
        VEC_PUSH(&it.due, id);
    place_what_is_due(&it);
    place_roots(&it);
    for (size_t i = 1;
         options->repeats_counts && trace_has(query->trace, HAS_SAMPLES) && i < known_count; i++) {
        const struct node *heaviest = &tree->nodes.items[map_get(&it.arc_ends, keys[i])];
        tree->nodes.items[i].calls +=
            heaviest == &tree->nodes.items[i] ? 0 : heaviest->calls - heaviest->recursive_calls;
    }
    free(it.starts);
    free(it.is_placed);
    map_fini(&it.homes);
    map_fini(&it.reached);
    map_fini(&it.arc_ends);
    vec_fini(&it.due);
}

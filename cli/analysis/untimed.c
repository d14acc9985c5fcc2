#include "analysis/untimed.h"

#include "analysis/profile.h"

static int compare_arcs(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct untimed_arc *a = left;
    const struct untimed_arc *b = right;
    int order = COMPARE(a->caller, b->caller);
    order = order ? order : COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(map_pair(a->callee, a->thread), map_pair(b->callee, b->thread));
}

// The index of a caller's first arc, for each function and one more.
static uint32_t *index_by_caller(const struct query *query)
{
    size_t count = query->trace->functions.count;
    uint32_t *starts = NEW_ARRAY(uint32_t, count + 1);
    VEC_EACH(arc, &query->untimed)
        starts[arc->caller + 1]++;
    for (size_t id = 0; id < count; id++)
        starts[id + 1] += starts[id];
    return starts;
}

// What the filters could let a function's callees have, by any path. -1 if none reaches it.
static int64_t *first_scopes(const struct query *query, const struct profile *timed,
                             bool follows_arcs)
{
    const struct trace *trace = query->trace;
    int64_t *scopes = NEW_ARRAY(int64_t, trace->functions.count);
    for (size_t id = 0; id < trace->functions.count; id++) {
        // A timed caller that is not seen may still have callees that are.
        unsigned action = query->rules.actions.items[id];
        bool is_root = !id || (trace_has_timeline(trace)
                                   ? !(action & ACTION_EXCLUDE) &&
                                         (action & ACTION_HIDE || !query->rules.scope.root)
                                   : !query->untimed_calls[id]);
        scopes[id] = -1;
        if (follows_arcs && (is_root || timed->rows[id].seen))
            scopes[id] = timed->rows[id].seen ? SCOPE_UNLIMITED : query->rules.scope.root;
    }
    return scopes;
}

static void spread_scopes(const struct query *query, int64_t *scopes, bool *kept)
{
    AUTO(free_pointer) uint32_t *starts = index_by_caller(query);
    AUTO(vec_fini) id_vec due = {0};
    for (size_t id = 0; id < query->trace->functions.count; id++)
        if (scopes[id] >= 0)
            VEC_PUSH(&due, id);
    for (size_t next = 0; next < due.count; next++) {
        uint32_t caller = due.items[next];
        for (size_t i = starts[caller]; i < starts[caller + 1]; i++) {
            uint32_t callee = query->untimed.items[i].callee;
            uint32_t scope = scopes[caller];
            kept[i] |= scope_enter(&query->rules.scope, query->rules.actions.items[callee], &scope);
            if (scope != SCOPE_EXCLUDED && scope > scopes[callee]) {
                scopes[callee] = scope;
                VEC_PUSH(&due, callee);
            }
        }
    }
}

// A hidden function's calls go to its caller, in each thread where it has just one.
static void pass_over_hidden(struct query *query, const untimed_vec *all)
{
    enum { SEVERAL = UINT32_MAX, MOST_STEPS = 64 };
    AUTO(map_fini) struct map callers = {0}; // Each plus one.
    VEC_EACH(arc, all) {
        uint64_t key = map_pair(arc->thread, arc->callee);
        uint32_t known = map_get(&callers, key);
        if (query->rules.actions.items[arc->callee] & ACTION_HIDE && arc->caller != arc->callee)
            map_put(&callers, key, !known || known == arc->caller + 1 ? arc->caller + 1 : SEVERAL);
    }
    VEC_EACH(arc, &query->untimed) {
        for (int i = 0; i < MOST_STEPS; i++) {
            uint32_t known = map_get(&callers, map_pair(arc->thread, arc->caller));
            if (known == SEVERAL)
                query_warn(query, "a hidden function has several callers, so the calls that it "
                                  "made and that were only counted are shown with none");
            if (!known || known == SEVERAL)
                break;
            arc->caller = known - 1;
        }
    }
    VEC_SORT(&query->untimed, compare_arcs, NULL);
}

// Under a filter that goes by time or depth, only the events can tell what is left.
static void apply_filters(struct query *query, bool goes_by_time)
{
    AUTO(profile_fini) struct profile timed;
    AUTO(vec_fini) untimed_vec all = query->untimed;
    query->untimed = (untimed_vec){0};
    profile_init_plain(&timed, query);
    query->untimed = all;
    bool follows_arcs = !query->spans.count || !(goes_by_time || query->options->filter.max_depth);
    AUTO(free_pointer) int64_t *scopes = first_scopes(query, &timed, follows_arcs);
    AUTO(free_pointer) bool *kept = NEW_ARRAY(bool, all.count);
    spread_scopes(query, scopes, kept);
    query->untimed = (untimed_vec){0};
    VEC_EACH(arc, &all)
        if (kept[arc - all.items] ||
            (!follows_arcs && timed.rows[arc->callee].seen &&
             (timed.rows[arc->caller].seen || !query->untimed_calls[arc->caller])))
            VEC_PUSH(&query->untimed, *arc);
    pass_over_hidden(query, &all);
}

struct error *untimed_select(struct query *query, const bool *threads)
{
    const struct trace *trace = query->trace;
    const struct filter_options *filter = &query->options->filter;
    bool goes_by_time =
        filter_looks_ahead(&query->rules) || query->from_ns || query->to_ns != UINT64_MAX;
    if (goes_by_time && !trace_has_timeline(trace) && !trace_is_sampled(trace))
        return error_new(
            "-r, -t and -C need times, and '%s' has only counts; record it without --count",
            trace->path);
    query->untimed_calls = NEW_ARRAY(uint64_t, trace->functions.count);
    VEC_EACH(it, &trace->untimed) {
        query->untimed_calls[it->callee] += it->calls;
        if (threads[it->thread])
            VEC_PUSH(&query->untimed, {it->thread, it->caller, it->callee, it->calls});
    }
    VEC_SORT(&query->untimed, compare_arcs, NULL);
    if (query->untimed.count && (query->rules.active || goes_by_time))
        apply_filters(query, goes_by_time);
    if (trace->untimed.count &&
        (goes_by_time || filter->include.count || filter->exclude.count || filter->max_depth))
        query_warn(query, "calls that were only counted have no path or time, so an arc that the "
                          "filters reach keeps all of its calls");
    *query->found |= query->untimed.count > 0;
    return NULL;
}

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
    AUTO(free_pointer) uint64_t *weights = tree_totals(it->tree, (struct weight){0});
    AUTO(free_pointer) uint32_t *bases = NEW_ARRAY(uint32_t, count);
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

static void place(struct attaching *it, const struct untimed_arc *arc, uint32_t parent)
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
    it->is_placed[arc - it->query->untimed.items] = true;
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
            const struct untimed_arc *arc = &it->query->untimed.items[i];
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
        VEC_EACH(arc, &query->untimed) {
            bool is_due = focus ? focus[arc->callee] && (round || !focus[arc->caller])
                                : round || !query->untimed_calls[arc->caller];
            if (is_due && !it->is_placed[arc - query->untimed.items])
                place(it, arc, base_of(it, arc->thread));
        }
        place_what_is_due(it);
    }
}

void untimed_attach(const struct query *query, const struct path_options *options, bool is_approach,
                    struct tree *tree)
{
    if (!query->untimed.count)
        return;
    struct attaching it = {query,
                           options,
                           is_approach,
                           tree,
                           index_by_caller(query),
                           .is_placed = NEW_ARRAY(bool, query->untimed.count)};
    size_t known_count = tree->nodes.count;
    AUTO(free_pointer) uint64_t *keys = find_homes(&it);
    for (size_t id = 0; id < query->trace->functions.count; id++)
        VEC_PUSH(&it.due, id);
    place_what_is_due(&it);
    place_roots(&it);
    for (size_t i = 1; options->repeats_counts && trace_is_sampled(query->trace) && i < known_count;
         i++) {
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

// Filters judge a path, and a counted arc has none. So they are run over the call graph instead:
// from the roots down for the widest scope that a function can be in, and up from the goals.
//
//     load -> parse -> alloc (100 calls)       with only `load` included, `parse` can be in scope,
//     save -> parse                            so all 100 stay, though some were under `save`
//
// The graph needs the timed calls' arcs too, which costs one walk without filters. An arc that is
// kept may have too many calls, and query.c warns of that.
#include "analysis/counted_arcs.h"

#include "analysis/arcs.h"

COMPARATOR(compare_arcs, struct counted_arc)
{
    int order = COMPARE(a->caller, b->caller);
    order = order ? order : COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(map_pair(a->callee, a->thread), map_pair(b->callee, b->thread));
}

uint32_t *counted_arcs_index(const struct query *query, const counted_arc_vec *arcs)
{
    size_t count = query->functions.count;
    uint32_t *starts = NEW_ARRAY(uint32_t, count + 1);
    VEC_EACH(arc, arcs)
        starts[arc->caller + 1]++;
    for (size_t id = 0; id < count; id++)
        starts[id + 1] += starts[id];
    return starts;
}

// Every arc, sorted. Marks the functions that are timed or sampled within -r as `seen`.
static counted_arc_vec whole_graph(const struct query *query, bool *seen)
{
    _Atomic bool found = false;
    struct query unfiltered = *query;
    unfiltered.rules.active = false;
    unfiltered.counted_arcs = (counted_arc_vec){0};
    unfiltered.found = &found;
    AUTO(arcs_fini) struct arcs timed = {0};
    arcs_collect(&timed, &unfiltered);

    counted_arc_vec graph = {0};
    VEC_EACH(arc, &timed.all) {
        seen[arc->callee] = true;
        VEC_PUSH(&graph, {.thread = 0,
                          .caller = arc->caller == ARC_NO_CALLER ? 0 : arc->caller,
                          .callee = arc->callee,
                          .calls = 0});
    }
    VEC_EACH(it, &query->trace->counted_arcs)
        VEC_PUSH(&graph, {.thread = 0,
                          .caller = forks_caller(&query->forks, it->thread, it->caller),
                          .callee = it->callee,
                          .calls = 0});
    VEC_SORT(&graph, compare_arcs, NULL);
    return graph;
}

// The widest scope that each function's callees could have, by any path. -1 if none reaches it.
static int64_t *find_scopes(const struct query *query, const counted_arc_vec *graph)
{
    size_t count = query->functions.count;
    int64_t *scopes = NEW_ARRAY(int64_t, count);
    VEC_EACH(arc, graph)
        scopes[arc->callee] = -1;
    AUTO(vec_fini) id_vec due = {0};
    for (size_t id = 0; id < count; id++) {
        if (!scopes[id]) {
            scopes[id] = query->rules.scope.root;
            VEC_PUSH(&due, id);
        }
    }
    AUTO_FREE uint32_t *starts = counted_arcs_index(query, graph);
    for (size_t next = 0; next < due.count; next++) {
        uint32_t caller = due.items[next];
        for (size_t i = starts[caller]; i < graph->count && graph->items[i].caller == caller; i++) {
            uint32_t callee = graph->items[i].callee;
            uint32_t scope = scopes[caller];
            scope_enter(&query->rules.scope, query->rules.actions.items[callee], &scope);
            if (scope != SCOPE_EXCLUDED && scope > scopes[callee]) {
                scopes[callee] = scope;
                VEC_PUSH(&due, callee);
            }
        }
    }
    return scopes;
}

// Whether each function is a goal of -C or leads to one.
static bool *find_wanted(const struct query *query, const counted_arc_vec *graph)
{
    AUTO(vec_fini) counted_arc_vec reversed = {0};
    VEC_EACH(arc, graph)
        VEC_PUSH(&reversed,
                 {.thread = 0, .caller = arc->callee, .callee = arc->caller, .calls = 0});
    VEC_SORT(&reversed, compare_arcs, NULL);
    AUTO_FREE uint32_t *starts = counted_arcs_index(query, &reversed);

    bool *wanted = NEW_ARRAY(bool, query->functions.count);
    AUTO(vec_fini) id_vec due = {0};
    for (size_t id = 0; id < query->functions.count; id++)
        if (query->rules.actions.items[id] & ACTION_GOAL)
            VEC_PUSH(&due, id);
    for (size_t next = 0; next < due.count; next++) {
        uint32_t id = due.items[next];
        for (size_t i = starts[id];
             !wanted[id] && i < reversed.count && reversed.items[i].caller == id; i++)
            VEC_PUSH(&due, reversed.items[i].callee);
        wanted[id] = true;
    }
    return wanted;
}

// A hidden function's calls go to its caller, in each thread where it has just one.
static void pass_over_hidden(struct query *query, const counted_arc_vec *all)
{
    enum { SEVERAL = UINT32_MAX, MOST_STEPS = 64 };
    AUTO(map_fini) struct map callers = {0}; // Each plus one.
    VEC_EACH(arc, all) {
        uint64_t key = map_pair(arc->thread, arc->callee);
        uint32_t known = map_get(&callers, key);
        if (query->rules.actions.items[arc->callee] & ACTION_HIDE && arc->caller != arc->callee)
            map_put(&callers, key, !known || known == arc->caller + 1 ? arc->caller + 1 : SEVERAL);
    }
    VEC_EACH(arc, &query->counted_arcs) {
        for (size_t i = 0; i < MOST_STEPS; i++) {
            uint32_t known = map_get(&callers, map_pair(arc->thread, arc->caller));
            if (known == SEVERAL)
                query_warn(query, "a hidden function has several callers, so the calls that it "
                                  "made and that were only counted are shown with none");
            if (!known || known == SEVERAL)
                break;
            arc->caller = known - 1;
        }
    }
    VEC_SORT(&query->counted_arcs, compare_arcs, NULL);
}

static void apply_filters(struct query *query)
{
    AUTO_FREE bool *seen = NEW_ARRAY(bool, query->functions.count);
    AUTO(vec_fini) counted_arc_vec graph = whole_graph(query, seen);
    AUTO_FREE int64_t *scopes = find_scopes(query, &graph);
    AUTO_FREE bool *wanted = query->rules.has_goals ? find_wanted(query, &graph) : NULL;
    AUTO(vec_fini) counted_arc_vec all = query->counted_arcs;
    query->counted_arcs = (counted_arc_vec){0};
    VEC_EACH(arc, &all) {
        uint32_t scope = scopes[arc->caller] < 0 ? SCOPE_EXCLUDED : scopes[arc->caller];
        bool is_in_range =
            !query_has_range(query) ||
            (seen[arc->callee] && (seen[arc->caller] || !query->counted_calls[arc->caller]));
        if (is_in_range && (!wanted || wanted[arc->callee]) &&
            scope_enter(&query->rules.scope, query->rules.actions.items[arc->callee], &scope))
            VEC_PUSH(&query->counted_arcs, *arc);
    }
    pass_over_hidden(query, &all);
}

void counted_arcs_select(struct query *query)
{
    query->counted_calls = NEW_ARRAY(uint64_t, query->functions.count);
    VEC_EACH(it, &query->trace->counted_arcs) {
        query->counted_calls[it->callee] += it->calls;
        if (query->threads[it->thread] && !query->rules.min_time_ns)
            VEC_PUSH(&query->counted_arcs,
                     {.thread = it->thread,
                      .caller = forks_caller(&query->forks, it->thread, it->caller),
                      .callee = it->callee,
                      .calls = it->calls});
    }
    VEC_SORT(&query->counted_arcs, compare_arcs, NULL);
    if (query->counted_arcs.count && (query->rules.active || query_has_range(query)))
        apply_filters(query);
    *query->found |= query->counted_arcs.count > 0;
}

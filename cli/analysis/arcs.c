#include "analysis/arcs.h"

#include "query/parallel.h"

static inline uint32_t arc_between(struct arcs *arcs, uint32_t caller, uint32_t callee)
{
    uint32_t found = map_get(&arcs->by_ends, map_pair(caller, callee));
    if (found)
        return found - 1;
    VEC_PUSH(&arcs->all, {.caller = caller, .callee = callee});
    map_put(&arcs->by_ends, map_pair(caller, callee), arcs->all.count);
    return arcs->all.count - 1;
}

static void add_counts(struct arc *arc, const uint64_t *totals, const uint64_t *selves,
                       size_t width)
{
    if (!arc->counts)
        arc->counts = NEW_ARRAY(uint64_t, 2 * width);
    if (totals)
        counts_add(arc->counts, totals, width);
    counts_add(arc->counts + width, selves, width);
}

struct worker {
    struct arcs arcs;
    uint32_t *open; // By function.
};

static void walk(void *workers, size_t index, struct walker *walker)
{
    struct arcs *arcs = &((struct worker *)workers)[index].arcs;
    uint32_t *open = ((struct worker *)workers)[index].open;
    walker->calls.items[0].function = ARC_NO_CALLER;
    WALK_EACH(event, walker) {
        if (event_opens(event->kind)) {
            struct call *call = walker_open(walker, event);
            call->node = arc_between(arcs, call[-1].function, event->function);
            arcs->all.items[call->node].calls += walker_calls(walker, call);
            arcs->all.items[call->node].open++;
            open[event->function]++;
            continue;
        }
        const struct call *call = walker_close(walker, event);
        struct arc *arc = &arcs->all.items[call->node];
        arc->self_ns += call_self_ns(call);
        arc->total_ns += --arc->open ? 0 : call->total_ns;
        arc->outermost_ns += --open[call->function] ? 0 : call->total_ns;
        const struct counter_deltas *deltas = &walker->deltas;
        if (deltas->width)
            add_counts(arc, open[call->function] ? NULL : deltas->total, deltas->self,
                       deltas->width);
    }
}

// A caller that nothing calls has no hook, and was in no sample.
static void add_counted_arcs(struct arcs *arcs, const struct query *query)
{
    AUTO_FREE bool *is_called = NEW_ARRAY(bool, query->functions.count);
    VEC_EACH(arc, &arcs->all)
        is_called[arc->callee] = true;
    VEC_EACH(it, &query->counted_arcs)
        is_called[it->callee] = true;
    VEC_EACH(it, &query->counted_arcs) {
        uint32_t index = arc_between(
            arcs, it->caller && is_called[it->caller] ? it->caller : ARC_NO_CALLER, it->callee);
        arcs->all.items[index].calls += it->calls;
        if (query->metrics.count)
            add_counts(&arcs->all.items[index], NULL, (const uint64_t[LIMIT_COUNTERS]){0},
                       query->metrics.count);
    }
}

void arcs_collect(struct arcs *arcs, const struct query *query)
{
    size_t count = parallel_worker_count(query);
    AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, count);
    for (size_t i = 0; i < count; i++)
        workers[i].open = NEW_ARRAY(uint32_t, query->functions.count);
    parallel_walk(query, WALK_PIECES, walk, workers);
    for (size_t i = 0; i < count; i++) {
        VEC_EACH(part, &workers[i].arcs.all) {
            uint32_t index = arc_between(arcs, part->caller, part->callee);
            struct arc *arc = &arcs->all.items[index];
            arc->calls += part->calls;
            arc->self_ns += part->self_ns;
            arc->total_ns += part->total_ns;
            arc->outermost_ns += part->outermost_ns;
            if (part->counts)
                add_counts(arc, part->counts, part->counts + query->metrics.count,
                           query->metrics.count);
        }
        arcs_fini(&workers[i].arcs);
        free(workers[i].open);
    }
    add_counted_arcs(arcs, query);
    for (size_t i = 0; !trace_has(query->trace, HAS_TIMES) && i < arcs->all.count; i++)
        arcs->all.items[i].self_ns = arcs->all.items[i].total_ns = arcs->all.items[i].outermost_ns =
            0;
}

void arcs_fini(struct arcs *arcs)
{
    VEC_EACH(arc, &arcs->all)
        free(arc->counts);
    vec_fini(&arcs->all);
    map_fini(&arcs->by_ends);
}

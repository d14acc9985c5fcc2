#include "analysis/causes/deadlocks.h"

static void take(void *edges, const struct wait_row *row)
{
    if (wait_is_for_lock(row->kind) && row->thread && row->waker &&
        !(row->flags & WAIT_HAS_DEADLINE))
        VEC_PUSH((wait_row_vec *)edges, *row);
}

COMPARATOR(compare_threads, struct wait_row)
{
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->waker, b->waker);
}

static size_t first_edge(const wait_row_vec *edges, uint64_t thread)
{
    return PARTITION_POINT(i, 0, edges->count, edges->items[i].thread < thread);
}

// A search in depth. `trail` has the edge that each thread on the way is at.
void deadlocks_find(const struct query *query, cycle_vec *cycles)
{
    enum { DONE = UINT32_MAX, MOST_CYCLES = 100 };
    AUTO(vec_fini) wait_row_vec edges = {0};
    AUTO(vec_fini) id_vec trail = {0};
    AUTO_FREE uint32_t *depths =
        NEW_ARRAY(uint32_t, query->trace->threads.count); // In the trail, from 1.
    waits_unfinished(query, take, &edges);
    VEC_SORT(&edges, compare_threads, NULL);
    for (size_t start = 0; start < edges.count; start++) {
        if (!depths[edges.items[start].thread]) {
            VEC_PUSH(&trail, start);
            depths[edges.items[start].thread] = 1;
        }
        while (trail.count) {
            const struct wait_row *edge = &edges.items[VEC_LAST(&trail)];
            size_t next = first_edge(&edges, edge->waker);
            uint32_t depth = depths[edge->waker];
            if (!depth && next < edges.count && edges.items[next].thread == edge->waker) {
                VEC_PUSH(&trail, next);
                depths[edge->waker] = trail.count;
                continue;
            }
            wait_row_vec *cycle =
                depth && depth != DONE && cycles->count < MOST_CYCLES ? VEC_ADD(cycles) : NULL;
            for (size_t i = depth - 1; cycle && i < trail.count; i++)
                VEC_PUSH(cycle, edges.items[trail.items[i]]);
            if (++VEC_LAST(&trail) == edges.count || edge[1].thread != edge->thread) {
                depths[edge->thread] = DONE;
                trail.count--;
            }
        }
    }
}

void deadlocks_fini(cycle_vec *cycles)
{
    VEC_EACH(cycle, cycles)
        vec_fini(cycle);
    vec_fini(cycles);
}

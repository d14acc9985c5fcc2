// Recursion makes times hard to add up: in a -> b -> a, each function's total holds the other's. As
// in gprof, functions that can reach each other are a cycle, timed by the calls into it.
//
//     main -> [ a <-> b ] -> leaf        cycle 1 is a and b; the arcs between them are inner
//
// Unlike gprof, no time is shared out by call counts, as each arc has its own. Entries point into
// `arcs`, `functions` and `cycles`, so none of those may grow once the entries are made.
#include "analysis/callgraph.h"

COMPARATOR(compare_arcs, struct arc)
{
    int order = COMPARE(b->total_ns, a->total_ns);
    order = order ? order : COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(map_pair(a->caller, a->callee), map_pair(b->caller, b->callee));
}

static void add_arc(struct callgraph *graph, const struct arc *arc)
{
    struct entry *callee = &graph->functions[arc->callee];
    callee->calls += arc->calls;
    callee->inner_calls += arc->caller == arc->callee ? arc->calls : 0;
    callee->self_ns += arc->self_ns;
    callee->total_ns += arc->outermost_ns;
    VEC_PUSH(&callee->callers, arc);
    if (arc->caller != ARC_NO_CALLER)
        VEC_PUSH(&graph->functions[arc->caller].callees, arc);
    graph->calls += arc->calls;
    graph->total_ns += arc->self_ns;
}

// Tarjan's search, with its stack on the heap.
struct search {
    struct callgraph *graph;
    struct visit {
        uint32_t number; // In the order of discovery, from 1.
        uint32_t lowest; // UINT32_MAX once its component is known.
        size_t next_arc;
    } * visits;
    uint32_t visit_count;
    id_vec path;
    id_vec unplaced;
};

static void discover(struct search *search, uint32_t function)
{
    search->visit_count++;
    search->visits[function] =
        (struct visit){.number = search->visit_count, .lowest = search->visit_count, .next_arc = 0};
    VEC_PUSH(&search->path, function);
    VEC_PUSH(&search->unplaced, function);
}

static void close_component(struct search *search, uint32_t root)
{
    uint32_t cycle = VEC_LAST(&search->unplaced) == root ? 0 : ++search->graph->cycle_count;
    for (uint32_t member = ARC_NO_CALLER; member != root;) {
        member = search->unplaced.items[--search->unplaced.count];
        search->visits[member].lowest = UINT32_MAX;
        search->graph->functions[member].cycle = cycle;
    }
}

static void search_from(struct search *search, uint32_t start)
{
    discover(search, start);
    while (search->path.count) {
        uint32_t function = VEC_LAST(&search->path);
        struct visit *visit = &search->visits[function];
        const arc_vec *callees = &search->graph->functions[function].callees;
        if (visit->next_arc == callees->count) {
            search->path.count--;
            if (visit->lowest == visit->number)
                close_component(search, function);
            continue;
        }
        uint32_t callee = callees->items[visit->next_arc]->callee;
        if (!search->visits[callee].number) {
            discover(search, callee); // This arc comes up again once that search is over.
            continue;
        }
        visit->lowest = MIN(visit->lowest, search->visits[callee].lowest);
        visit->next_arc++;
    }
}

static void find_cycles(struct callgraph *graph)
{
    struct search search = {graph, .visits = NEW_ARRAY(struct visit, graph->function_count)};
    for (uint32_t id = 0; id < graph->function_count; id++)
        if (!search.visits[id].number)
            search_from(&search, id);
    free(search.visits);
    vec_fini(&search.path);
    vec_fini(&search.unplaced);
}

bool callgraph_is_inner(const struct callgraph *graph, const struct arc *arc)
{
    uint32_t cycle = graph->functions[arc->callee].cycle;
    return arc->caller == arc->callee ||
           (cycle && arc->caller != ARC_NO_CALLER && graph->functions[arc->caller].cycle == cycle);
}

// No call from outside can come while a member is open, so those calls make up the cycle's time.
static void add_member(const struct callgraph *graph, struct entry *cycle,
                       const struct entry *member)
{
    cycle->self_ns += member->self_ns;
    cycle->calls += member->calls - member->inner_calls;
    VEC_EACH(arc, &member->callers) {
        if (!callgraph_is_inner(graph, *arc))
            cycle->total_ns += (*arc)->total_ns;
        else if ((*arc)->caller != member->function)
            cycle->inner_calls += (*arc)->calls;
    }
}

static int compare_entries(const void *left, const void *right, UNUSED void *unused)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    if (a->total_ns != b->total_ns)
        return COMPARE(b->total_ns, a->total_ns);
    if (!a->total_ns && a->label && b->label && a->calls != b->calls)
        return COMPARE(b->calls, a->calls);
    if (a->label && b->label)
        return strcmp(a->label, b->label);
    return a->label || b->label ? COMPARE(!b->label, !a->label) : COMPARE(a->cycle, b->cycle);
}

// Numbers the entries, and the cycles anew, by their time.
static void rank(struct callgraph *graph)
{
    VEC_SORT(&graph->entries, compare_entries, NULL);
    AUTO_FREE struct entry *found = TAKE(graph->cycles);
    graph->cycles = NEW_ARRAY(struct entry, graph->cycle_count + 1);
    uint32_t numbered = 0;
    VEC_EACH(place, &graph->entries) {
        struct entry *entry = *place;
        entry->index = place - graph->entries.items + 1;
        if (!entry->label) { // It comes before its members.
            entry->cycle = ++numbered;
            graph->cycles[numbered] = *entry;
            *place = &graph->cycles[numbered];
        } else if (entry->cycle) {
            entry->cycle = found[entry->cycle].cycle;
            VEC_PUSH(&graph->cycles[entry->cycle].members, entry);
        }
    }
}

void callgraph_init(struct callgraph *graph, const struct query *query)
{
    size_t count = query->functions.count;
    *graph =
        (struct callgraph){.functions = NEW_ARRAY(struct entry, count), .function_count = count};
    arcs_collect(&graph->arcs, query);
    VEC_SORT(&graph->arcs.all, compare_arcs, NULL);
    VEC_EACH(arc, &graph->arcs.all)
        add_arc(graph, arc);
    find_cycles(graph);

    graph->cycles = NEW_ARRAY(struct entry, graph->cycle_count + 1);
    for (uint32_t id = 0; id < count; id++) {
        struct entry *entry = &graph->functions[id];
        entry->function = id;
        entry->label = query->names[id].label;
        if (entry->callers.count)
            VEC_PUSH(&graph->entries, entry);
        if (entry->cycle)
            add_member(graph, &graph->cycles[entry->cycle], entry);
    }
    for (uint32_t number = 1; number <= graph->cycle_count; number++) {
        graph->cycles[number].cycle = number;
        VEC_PUSH(&graph->entries, &graph->cycles[number]);
    }
    rank(graph);
}

void callgraph_fini(struct callgraph *graph)
{
    for (size_t id = 0; graph->functions && id < graph->function_count; id++) {
        vec_fini(&graph->functions[id].callers);
        vec_fini(&graph->functions[id].callees);
    }
    for (size_t number = 1; graph->cycles && number <= graph->cycle_count; number++)
        vec_fini(&graph->cycles[number].members);
    vec_fini(&graph->entries);
    free(graph->functions);
    free(graph->cycles);
    arcs_fini(&graph->arcs);
}

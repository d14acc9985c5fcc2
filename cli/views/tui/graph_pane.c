// A tree of callees or of callers, with recursion collapsed. A line's number is its node.
#include "analysis/paths.h"
#include "views/graph.h"
#include "views/modes.h"
#include "views/table.h"
#include "views/tui/pane.h"

enum sort_key { BY_TOTAL, BY_SELF, BY_CALLS, BY_LABEL, SORT_KEY_COUNT };

// At first, the branches that take this share of the time are open.
enum { OPEN_PERCENT = 10, INDENT_LIMIT_LEVELS = 200 };

struct graph_pane {
    struct pane pane;
    uint32_t focus; // Whose callers these are, or NO_FUNCTION.
    struct tree tree;
    struct tree_order order;
    enum sort_key key;
    uint64_t *totals_ns; // These go by node.
    uint32_t *places;
    bool *is_open;
};

static const char *label_of(const struct graph_pane *graph, uint32_t node)
{
    uint32_t row = graph->tree.nodes.items[node].row;
    return row == TREE_FOLDED_ROW ? TREE_FOLDED_NAME : graph->pane.query->names[row].brief;
}

// The line that stands for a node: itself, or the outermost closed one that it is in.
static uint32_t line_of(const struct graph_pane *graph, uint32_t node)
{
    for (uint32_t at = node; at != TREE_ROOT; at = graph->tree.nodes.items[at].parent)
        node = graph->is_open[at] ? node : at;
    return node;
}

static uint64_t edge(struct pane *pane, bool is_last)
{
    const struct graph_pane *graph = (struct graph_pane *)pane;
    size_t count = graph->tree.nodes.count;
    return count == 1 ? NO_LINE : line_of(graph, graph->order.nodes[is_last ? count - 1 : 1]);
}

static uint64_t step(struct pane *pane, uint64_t line, bool forward)
{
    const struct graph_pane *graph = (struct graph_pane *)pane;
    size_t place = graph->places[line];
    place += !forward ? -1 : graph->is_open[line] ? 1 : (ptrdiff_t)graph->order.sizes[line];
    return place && place < graph->tree.nodes.count ? line_of(graph, graph->order.nodes[place])
                                                    : NO_LINE;
}

static char *text(struct pane *pane, uint64_t line)
{
    const struct graph_pane *graph = (struct graph_pane *)pane;
    const struct node *node = &graph->tree.nodes.items[line];
    uint64_t total_ns = graph->totals_ns[line];
    const char *sign = graph->order.sizes[line] == 1 ? " " : graph->is_open[line] ? "-" : "+";
    const struct query *query = pane->query;
    uint32_t function = node->row == TREE_FOLDED_ROW ? 0 : node->row;
    AUTO(free_pointer) char *recursion = graph_describe_recursion(node);
    bool has_times = trace_has_times(query->trace);
    return string_format(
        "%11s %7s %11s %11s  %*s%s %s%s%s", has_times ? text_duration(total_ns).text : "",
        value_display(time_share_value(query->trace, total_ns, graph->totals_ns[TREE_ROOT])).text,
        has_times && graph->focus == NO_FUNCTION ? text_duration(node->self_ns).text : "",
        value_display(calls_value(query, function, node->calls)).text,
        2 * (int)MIN(graph->order.depths[line] - 1, INDENT_LIMIT_LEVELS), "", sign,
        label_of(graph, line), recursion,
        is_marked_untimed(query, function) ? " " UNTIMED_MARK : "");
}

static uint32_t function_at(struct pane *pane, uint64_t line)
{
    uint32_t row = ((struct graph_pane *)pane)->tree.nodes.items[line].row;
    return row == TREE_FOLDED_ROW ? NO_FUNCTION : row;
}

static uint64_t find(struct pane *pane, const bool *chosen, bool forward)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    size_t count = graph->tree.nodes.count;
    for (size_t i = 1; i <= count; i++) {
        uint32_t node =
            graph->order.nodes[(graph->places[pane->cursor] + (forward ? i : count - i)) % count];
        if (node == TREE_ROOT || function_at(pane, node) == NO_FUNCTION ||
            !chosen[function_at(pane, node)])
            continue;
        for (uint32_t at = node; at != TREE_ROOT;)
            graph->is_open[at = graph->tree.nodes.items[at].parent] = true;
        return node;
    }
    return NO_LINE;
}

static void fold(struct pane *pane, enum fold_request request)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    uint32_t node = pane->cursor;
    uint32_t parent = graph->tree.nodes.items[node].parent;
    bool was_open = graph->is_open[node] && graph->order.sizes[node] > 1;
    if (request == FOLD_CLOSE && !was_open && parent != TREE_ROOT)
        pane->cursor = parent;
    graph->is_open[node] = request == FOLD_TOGGLE ? !was_open : request != FOLD_CLOSE;
    for (size_t i = 0; request == FOLD_OPEN_ALL && i < graph->order.sizes[node]; i++)
        graph->is_open[graph->order.nodes[graph->places[node] + i]] = true;
}

static int compare_nodes(const void *left, const void *right, void *opaque)
{
    const struct graph_pane *graph = opaque;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct node *nodes = graph->tree.nodes.items;
    int orders[] = {COMPARE(graph->totals_ns[b], graph->totals_ns[a]),
                    COMPARE(nodes[b].self_ns, nodes[a].self_ns),
                    COMPARE(nodes[b].calls, nodes[a].calls), 0};
    return orders[graph->key] ? orders[graph->key] : strcmp(label_of(graph, a), label_of(graph, b));
}

static void arrange(struct graph_pane *graph)
{
    static const char *const keys[] = {"Total time", "Self time", "Calls", "Function"};
    struct pane *pane = &graph->pane;
    tree_order_fini(&graph->order);
    tree_order_init(&graph->order, &graph->tree, compare_nodes, graph);
    for (size_t place = 0; place < graph->tree.nodes.count; place++)
        graph->places[graph->order.nodes[place]] = place;
    bool of_callees = graph->focus == NO_FUNCTION;
    pane_set_text(&pane->title, of_callees ? string_format("by %s", keys[graph->key])
                                           : string_format("callers of %s, by %s",
                                                           pane->query->names[graph->focus].brief,
                                                           keys[graph->key]));
    pane_set_text(&pane->heading,
                  string_format("%11s %7s %11s %11s  %s", keys[BY_TOTAL], "Share",
                                of_callees ? keys[BY_SELF] : "", keys[BY_CALLS], keys[BY_LABEL]));
}

static void sort(struct pane *pane, bool forward)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    do
        graph->key = (graph->key + (forward ? 1 : SORT_KEY_COUNT - 1)) % SORT_KEY_COUNT;
    while (graph->key == BY_SELF && graph->focus != NO_FUNCTION);
    arrange(graph);
    pane->top = edge(pane, false);
}

static void release(struct pane *pane)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    tree_fini(&graph->tree);
    tree_order_fini(&graph->order);
    free(graph->totals_ns);
    free(graph->places);
    free(graph->is_open);
    free(graph);
}

static struct error *collect(struct query *query, uint32_t function, struct tree *tree)
{
    AUTO(rows_fini) struct rows rows;
    rows_init(&rows, query, BY_FUNCTION);
    tree_init(tree, TREE_NODE_LIMIT, query->measures.count);
    if (function == NO_FUNCTION) {
        paths_collect(query,
                      &(struct path_options){&rows, .collapse = true, .repeats_counts = true}, tree,
                      NULL);
        return NULL;
    }
    AUTO(free_pointer) bool *focus = NEW_ARRAY(bool, query->trace->functions.count);
    focus[function] = true;
    AUTO(tree_fini) struct tree callees;
    AUTO(tree_fini) struct tree approaches;
    tree_init(&callees, TREE_NODE_LIMIT, query->measures.count);
    tree_init(&approaches, TREE_NODE_LIMIT, query->measures.count);
    paths_collect(query, &(struct path_options){&rows, true, .focus = focus}, &callees,
                  &approaches);
    return paths_invert(query, &approaches, tree);
}

struct error *graph_pane_new(struct query *query, uint32_t function, struct pane **out)
{
    static const struct pane_type type = {edge, step,    text,         function_at,
                                          find, release, .fold = fold, .sort = sort};
    AUTO(tree_fini) struct tree tree;
    TRY(collect(query, function, &tree));
    struct weight weight; // Without times, it still orders and opens the branches.
    TRY(weight_parse(&query->measures, NULL, &weight));
    size_t count = tree.nodes.count;
    struct graph_pane *graph = NEW(struct graph_pane);
    *graph = (struct graph_pane){
        .pane = {.type = &type, .query = query},
        .focus = function,
        .tree = tree,
        .totals_ns = tree_totals(&tree, weight),
        .places = NEW_ARRAY(uint32_t, count),
        .is_open = NEW_ARRAY(bool, count),
    };
    tree = (struct tree){0};
    for (size_t node = 0; node < count; node++)
        graph->is_open[node] =
            graph->totals_ns[node] >= graph->totals_ns[TREE_ROOT] / 100 * OPEN_PERCENT;
    arrange(graph);
    graph->pane.top = graph->pane.cursor = edge(&graph->pane, false);
    *out = &graph->pane;
    return NULL;
}

// A tree of callees or of callers, with recursion collapsed. A line's number is its node.
#include "analysis/paths.h"
#include "views/common/counts.h"
#include "views/common/modes.h"
#include "views/graph.h"
#include "views/tui/pane.h"
#include "views/tui/screen.h"

// Total and self time, each metric's total, and calls.
enum { COLUMN_LIMIT = 2 + LIMIT_COUNTERS + 1, COLUMN_WIDTH = 11 };

struct node_column {
    const char *title;
    struct weight weight;
    uint64_t *values; // By node.
    bool is_dropped;  // The screen has no room for it.
};

// At first, the branches that take this share of the time are open.
enum { OPEN_PERCENT = 10, SHARE_WIDTH = 7 };

struct graph_pane {
    struct pane pane;
    uint32_t focus; // Whose callers these are, or NO_FUNCTION.
    struct tree tree;
    struct tree_order order;
    struct node_column columns[COLUMN_LIMIT];
    size_t column_count;
    size_t key;       // The column to sort by; past the last, the label.
    int room;         // For the indentation and the name.
    uint64_t whole;   // What the first column's shares are of.
    uint32_t *places; // These go by node.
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

static struct value cell_value(const struct query *query, const struct node_column *column,
                               uint32_t function, uint32_t node)
{
    uint64_t value = column->values[node];
    if (column->weight.is_calls)
        return calls_value(query, function, value);
    if (!column->weight.metric_count)
        return value_time(value);
    const struct metric *metric = &query->metrics.items[column->weight.first_metric];
    return count_value(metric, metric->is_state || metrics_cover(&query->metrics, function)
                                   ? value
                                   : COUNT_UNKNOWN);
}

static int width_of(const struct node_column *column)
{
    return MAX(COLUMN_WIDTH, (int)strlen(column->title));
}

// The share follows the first column, unless there are only calls.
static void add_cell(const struct graph_pane *graph, size_t column, const char *text,
                     const char *share, string_vec *parts)
{
    if (graph->columns[column].is_dropped)
        return;
    strings_add(parts, "%*s", width_of(&graph->columns[column]), text);
    if (!column && !graph->columns->weight.is_calls)
        strings_add(parts, "%*s", SHARE_WIDTH, share);
}

static char *text(struct pane *pane, uint64_t line)
{
    const struct graph_pane *graph = (struct graph_pane *)pane;
    const struct node *node = &graph->tree.nodes.items[line];
    const char *sign = graph->order.sizes[line] == 1 ? " " : graph->is_open[line] ? "-" : "+";
    uint32_t function = node->row == TREE_FOLDED_ROW ? 0 : node->row;
    const uint64_t *totals = graph->columns->values;
    AUTO(strings_fini) string_vec parts = {0};
    // A caller's figures are those of the focus.
    bool is_untimed =
        query_is_untimed(pane->query, graph->focus == NO_FUNCTION ? function : graph->focus);
    struct value share = unless_untimed(is_untimed, value_share(totals[line], graph->whole));
    for (size_t i = 0; i < graph->column_count; i++) {
        const struct node_column *column = &graph->columns[i];
        struct value value = unless_untimed(is_untimed && !column->weight.is_calls,
                                            cell_value(pane->query, column, function, line));
        add_cell(graph, i, value_display(value).text, value_display(share).text, &parts);
    }
    AUTO_FREE char *recursion = graph_describe_recursion(node);
    AUTO_FREE char *indent = pane_indent(pane, graph->order.depths[line] - 1, graph->room);
    strings_add(&parts, " %s%s %s%s%s", indent, sign, label_of(graph, line), recursion,
                counted_mark(pane->query, function));
    return strings_join(&parts, " ");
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
    const uint64_t *values =
        graph->key < graph->column_count ? graph->columns[graph->key].values : NULL;
    return values && values[a] != values[b] ? COMPARE(values[b], values[a])
                                            : strcmp(label_of(graph, a), label_of(graph, b));
}

static void arrange(struct graph_pane *graph)
{
    struct pane *pane = &graph->pane;
    tree_order_fini(&graph->order);
    tree_order_init(&graph->order, &graph->tree, compare_nodes, graph);
    for (size_t place = 0; place < graph->tree.nodes.count; place++)
        graph->places[graph->order.nodes[place]] = place;
    const char *key =
        graph->key < graph->column_count ? graph->columns[graph->key].title : "Function";
    pane_set_text(&pane->title, graph->focus == NO_FUNCTION
                                    ? string_format("by %s", key)
                                    : string_format("callers of %s, by %s",
                                                    pane->query->names[graph->focus].brief, key));
}

// The first column, the calls and what it is sorted by always stay.
static void lay_out(struct pane *pane)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    graph->room = screen_columns() - SHARE_WIDTH - 1;
    for (size_t i = 0; i < graph->column_count; i++)
        graph->room -= width_of(&graph->columns[i]) + 1;
    pane->dropped_count = 0;
    for (size_t i = graph->column_count - 1; i-- > 1;) {
        struct node_column *column = &graph->columns[i];
        column->is_dropped = graph->room < NAME_COLUMNS + COLUMN_WIDTH && i != graph->key;
        graph->room += column->is_dropped ? width_of(column) + 1 : 0;
        pane->dropped_count += column->is_dropped;
    }
    pane_follow_depth(pane, graph->order.depths[pane->cursor] - 1, graph->room);

    AUTO(strings_fini) string_vec parts = {0};
    for (size_t i = 0; i < graph->column_count; i++)
        add_cell(graph, i, graph->columns[i].title, "Share", &parts);
    strings_add(&parts, " Function");
    pane_set_text(&pane->heading, strings_join(&parts, " "));
}

static void sort(struct pane *pane, bool forward)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    graph->key = (graph->key + (forward ? 1 : graph->column_count)) % (graph->column_count + 1);
    arrange(graph);
    pane->top = edge(pane, false);
}

static void release(struct pane *pane)
{
    struct graph_pane *graph = (struct graph_pane *)pane;
    tree_fini(&graph->tree);
    tree_order_fini(&graph->order);
    for (size_t i = 0; i < graph->column_count; i++)
        free(graph->columns[i].values);
    free(graph->places);
    free(graph->is_open);
    free(graph);
}

static struct error *collect(struct query *query, uint32_t function, struct tree *tree)
{
    if (function == NO_FUNCTION) {
        paths_collect(query, (struct path_options){.collapse = true, .repeats_counts = true}, tree,
                      NULL);
        return NULL;
    }
    AUTO_FREE bool *focus = NEW_ARRAY(bool, query->functions.count);
    focus[function] = true;
    AUTO(tree_fini) struct tree callees = {0};
    AUTO(tree_fini) struct tree approaches = {0};
    paths_collect(query, (struct path_options){.collapse = true, .focus = focus}, &callees,
                  &approaches);
    return paths_invert(query, &approaches, tree);
}

static bool is_named(const string_vec *names, const char *name)
{
    VEC_EACH(typed, names)
        if (strcmp(*typed + (**typed == '+'), name) == 0 || strcmp(*typed, "all") == 0)
            return true;
    return false;
}

// `name` is as for -f and -s. Calls are always there.
static void add_column(struct graph_pane *graph, const struct tui_options *options,
                       const char *name, const char *title, struct weight weight, bool is_total)
{
    if (is_named(&options->sort_keys, name) ||
        (weight.is_calls && is_named(&options->sort_keys, "call")))
        graph->key = graph->column_count;
    else if (options->fields.count && **options->fields.items != '+' && !weight.is_calls &&
             !is_named(&options->fields, name))
        return;
    graph->columns[graph->column_count++] = (struct node_column){
        .title = title,
        .weight = weight,
        .values = (is_total ? tree_totals : tree_weights)(&graph->tree, weight)};
}

static void add_columns(struct graph_pane *graph, const struct tui_options *options)
{
    const struct query *query = graph->pane.query;
    if (trace_has(query->trace, HAS_TIMES))
        add_column(graph, options, "total", "Total time", (struct weight){0}, true);
    if (trace_has(query->trace, HAS_TIMES) && graph->focus == NO_FUNCTION)
        add_column(graph, options, "self", "Self time", (struct weight){0}, false);
    for (size_t i = 0; i < query->metrics.count; i++)
        add_column(graph, options, query->metrics.items[i].name,
                   query->metrics.items[i].titles[OF_TOTAL],
                   (struct weight){.is_calls = false, .first_metric = i, .metric_count = 1}, true);
    add_column(graph, options, "calls", "Calls", (struct weight){.is_calls = true}, false);
}

struct error *graph_pane_new(struct query *query, const struct tui_options *options,
                             uint32_t function, struct pane **out)
{
    static const struct pane_type type = {.edge = edge,
                                          .step = step,
                                          .text = text,
                                          .function = function_at,
                                          .find = find,
                                          .free = release,
                                          .fold = fold,
                                          .sort = sort,
                                          .lay_out = lay_out};
    AUTO(tree_fini) struct tree tree = {0};
    TRY(collect(query, function, &tree));
    struct weight weight; // Without times, it still opens the branches.
    TRY(weight_parse(&query->metrics, NULL, &weight));
    size_t count = tree.nodes.count;
    struct graph_pane *graph = NEW(struct graph_pane);
    *graph = (struct graph_pane){
        .pane = {.type = &type, .query = query, .heading = string_copy("")},
        .focus = function,
        .tree = tree,
        .places = NEW_ARRAY(uint32_t, count),
        .is_open = NEW_ARRAY(bool, count),
    };
    tree = (struct tree){0};
    AUTO_FREE uint64_t *totals = tree_totals(&graph->tree, weight);
    for (size_t node = 0; node < count; node++)
        graph->is_open[node] = totals[node] >= totals[TREE_ROOT] / 100 * OPEN_PERCENT;
    add_columns(graph, options);
    AUTO_FREE uint64_t *wholes = tree_totals(&graph->tree, graph->columns->weight);
    graph->whole = wholes[TREE_ROOT];
    arrange(graph);
    graph->pane.top = graph->pane.cursor = edge(&graph->pane, false);
    *out = &graph->pane;
    return NULL;
}

#include "views/graph.h"

#include <inttypes.h>

#include "analysis/overhead.h"
#include "analysis/paths.h"
#include "views/common/counts.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/common/outline.h"

const struct option_group tree_option_group = OPTION_GROUP(
    "Call tree",
    {"no-collapse", 0, parse_flag, offsetof(struct tree_options, no_collapse), NULL,
     "Show every path, in place of folding recursive calls into the outermost"},
    {"min-percent", 0, parse_percentage, offsetof(struct tree_options, least), "PERCENT",
     "Sum branches under this share into one line; the default is 0.5 for a long text, else 0"});

// One tree of the output. Only in a tree of callees is a node's self time its function's.
struct section {
    const struct graph *graph;
    struct tree tree;
    bool of_callees;
    uint64_t *totals_ns; // These go by node.
    uint64_t *weights;
    uint64_t *totals[LIMIT_COUNTERS]; // By metric.
    uint64_t *calls;
    uint64_t *calls_made;
    uint64_t *timed; // 0 if the calls that its figures are of were not timed.
    bool *wanted;
    bool has_marks;
};

struct graph {
    const struct query *query;
    const struct graph_options *options;
    const char *function;
    struct weight weight;
    char *share_title; // NULL unless a weight other than time was asked for.
    string_vec keys;   // Of the columns that -f has chosen.
    struct section main;
    struct section approaches; // Without a graph unless it is shown.
};

static void section_fini(struct section *section)
{
    tree_fini(&section->tree);
    free(section->totals_ns);
    free(section->weights);
    for (size_t i = 0; i < LIMIT_COUNTERS; i++)
        free(section->totals[i]);
    free(section->calls);
    free(section->calls_made);
    free(section->timed);
    free(section->wanted);
}

// A caller's figures are those of the function that its branch starts at, and an approach's are
// those of the ends of its branches.
static uint64_t *find_timed(const struct section *section, bool of_approaches)
{
    const struct tree *tree = &section->tree;
    uint64_t *timed = NEW_ARRAY(uint64_t, tree->nodes.count);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct node *node = &tree->nodes.items[i];
        bool is_timed =
            node->row == TREE_FOLDED_ROW || !query_is_untimed(section->graph->query, node->row);
        if (of_approaches)
            timed[i] = is_timed && (node->calls || node->self_ns);
        else
            timed[i] =
                section->of_callees || node->parent == TREE_ROOT ? is_timed : timed[node->parent];
    }
    if (of_approaches)
        tree_accumulate(tree, timed);
    return timed;
}

// In a tree of approaches, each node gets the calls of the focus that are reached through it.
static void section_add_up(struct section *section, const struct graph *graph, bool of_approaches)
{
    section->graph = graph;
    const struct tree *tree = &section->tree;
    size_t count = tree->nodes.count;
    section->totals_ns = tree_totals(tree, (struct weight){0});
    section->weights = tree_weights(tree, section->graph->weight);
    for (size_t i = 0; i < count; i++) // What is unavailable weighs nothing.
        section->weights[i] = section->weights[i] == COUNT_UNKNOWN ? 0 : section->weights[i];
    // In a tree of callers, a node's calls include those of its children already.
    if (graph->weight.is_calls && graph->options->callers) {
        for (size_t i = 1; i < count; i++)
            section->weights[TREE_ROOT] +=
                tree->nodes.items[i].parent == TREE_ROOT ? section->weights[i] : 0;
    } else {
        tree_accumulate(tree, section->weights);
    }
    for (size_t i = 0; i < tree->width; i++)
        section->totals[i] = tree_totals(
            tree, (struct weight){.is_calls = false, .first_metric = i, .metric_count = 1});
    section->calls = NEW_ARRAY(uint64_t, count);
    section->calls_made = NEW_ARRAY(uint64_t, count);
    for (size_t i = 1; i < count; i++) {
        const struct node *node = &tree->nodes.items[i];
        section->calls[i] = node->calls;
        section->calls_made[node->parent] += node->calls - MIN(node->recursive_calls, node->calls);
    }
    section->timed = find_timed(section, of_approaches);
    if (!of_approaches)
        return;
    tree_accumulate(tree, section->calls);
    section->wanted = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < count; i++)
        section->wanted[i] = section->calls[i] || section->totals_ns[i];
}

struct error *graph_new(struct query *query, const struct graph_options *options,
                        const char *function, struct graph **out)
{
    AUTO_FREE bool *focus = NULL;
    if (function)
        TRY(query_find(query, function, &focus));
    AUTO(graph_drop) struct graph *graph = NEW(struct graph);
    *graph = (struct graph){.query = query, .options = options, .function = function};
    TRY(weight_parse(&query->metrics, options->weight, &graph->weight));
    static const struct outline_field fields[] = {
        {"total", "total_ns"},        {"total%", "total_percent"},
        {"self", "self_ns"},          {"self%", "self_percent"},
        {"percent", "total_percent"}, {"percent", "self_percent"},
        {"calls", "calls"},           {"call", "calls"},
        {"error", "total_error_ns"},  {"addr", "address"},
        {"module", "module"},         {0}};
    if (options->fields.count)
        TRY(outline_choose(
            &options->fields, fields, &query->metrics,
            "total_ns,total_error_ns,total_percent,self_ns,self_percent,calls,weight_percent",
            &graph->keys));
    if (options->weight && (graph->weight.is_calls || graph->weight.metric_count))
        graph->share_title = string_format("%s %%", options->weight);
    paths_collect(
        query,
        (struct path_options){.collapse = !options->tree.no_collapse,
                              .focus = focus,
                              .repeats_counts = !options->callers && !graph->weight.is_calls},
        &graph->main.tree, &graph->approaches.tree);
    if (focus && *query->found && graph->main.tree.nodes.count <= 1)
        query_warn(query, "the filters leave no call of '%s'%s", function,
                   query->options->filter.max_depth ? "; to count -D from it, give it to -F too"
                                                    : "");
    graph->main.of_callees = !options->callers;
    if (options->callers) {
        AUTO(tree_fini) struct tree forward = graph->main.tree;
        graph->main.tree = (struct tree){0};
        TRY(paths_invert(query, focus ? &graph->approaches.tree : &forward, &graph->main.tree));
    } else if (focus) {
        section_add_up(&graph->approaches, graph, true);
    }
    section_add_up(&graph->main, graph, false);
    *out = TAKE(graph);
    return NULL;
}

void graph_free(struct graph *graph)
{
    section_fini(&graph->main);
    section_fini(&graph->approaches);
    free(graph->share_title);
    strings_fini(&graph->keys);
    free(graph);
}

// Text has room for a state's self time only, or in a tree that has none, its total.
static void put_metrics(const struct section *section, struct outline_line line,
                        struct table *table)
{
    const struct metrics *metrics = &section->graph->query->metrics;
    bool is_text = section->graph->options->format == FORMAT_TEXT;
    uint32_t row = section->tree.nodes.items[*line.nodes].row;
    bool was_read = !section->of_callees ||
                    metrics_cover(metrics, line.is_rest || row == TREE_FOLDED_ROW ? 0 : row);
    uint64_t totals[LIMIT_COUNTERS] = {0};
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        bool known = (was_read || metric->is_state) && outline_sum(line, section->timed);
        totals[i] = known ? outline_sum(line, section->totals[i]) : COUNT_UNKNOWN;
        if (is_text && metric->is_quiet)
            continue;
        uint64_t self =
            line.is_rest || !known ? totals[i] : tree_counts(&section->tree, *line.nodes)[i];
        if (!is_text || !metric->is_state || !section->of_callees)
            table_put(table, metric->keys[OF_TOTAL], metric->titles[OF_TOTAL],
                      count_value(metric, totals[i]));
        if (section->of_callees)
            table_put(table, metric->keys[OF_SELF], metric->titles[OF_SELF],
                      count_value(metric, self));
    }
    VEC_EACH(ratio, &metrics->ratios)
        table_put(table, ratio->key, ratio->title, ratio_value(ratio, totals));
}

// Unavailable if any part of the line's weight is.
static struct value weight_share(const struct section *section, struct outline_line line)
{
    struct weight weight = section->graph->weight;
    if (weight.metric_count && !outline_sum(line, section->timed))
        return value_none("-");
    for (size_t i = weight.first_metric; i < weight.first_metric + weight.metric_count; i++)
        if (outline_sum(line, section->totals[i]) == COUNT_UNKNOWN)
            return value_none("-");
    return value_share(outline_sum(line, section->weights), section->weights[TREE_ROOT]);
}

static void put_figures(void *context, struct outline_line line, struct table *table)
{
    const struct section *section = context;
    uint64_t whole_ns = section->totals_ns[TREE_ROOT];
    uint64_t total_ns = outline_sum(line, section->totals_ns);
    const struct query *query = section->graph->query;
    const struct trace *trace = query->trace;
    bool is_text = section->graph->options->format == FORMAT_TEXT;
    bool shows_times = !is_text || trace_has(trace, HAS_TIMES);
    uint64_t period_ns = sampling_period_ns(trace);
    const char *share_title = section->graph->share_title;
    bool shows_time_shares = !is_text || !share_title;
    bool is_untimed = !outline_sum(line, section->timed);
    if (shows_times) {
        table_put(table, "total_ns", section->of_callees ? "Total time" : "Time",
                  unless_untimed(is_untimed, time_value(trace, total_ns)));
        if (period_ns)
            table_put(
                table, "total_error_ns", "Error",
                unless_untimed(is_untimed, value_time(sampling_error_ns(period_ns, total_ns))));
        if (shows_time_shares)
            table_put(table, "total_percent", section->of_callees ? "Total %" : "Share",
                      unless_untimed(is_untimed, time_share_value(trace, total_ns, whole_ns)));
    }
    const struct node *node = &section->tree.nodes.items[*line.nodes];
    if (shows_times && section->of_callees) {
        uint64_t self_ns = line.is_rest ? total_ns : node->self_ns;
        table_put(table, "self_ns", "Self time",
                  unless_untimed(is_untimed, time_value(trace, self_ns)));
        if (period_ns && !is_text)
            table_put(
                table, "self_error_ns", "",
                unless_untimed(is_untimed, value_time(sampling_error_ns(period_ns, self_ns))));
        if (shows_time_shares)
            table_put(table, "self_percent", "Self %",
                      unless_untimed(is_untimed, time_share_value(trace, self_ns, whole_ns)));
    }
    if (!is_text || trace_has(trace, HAS_CALL_COUNTS))
        table_put(table, "calls", "Calls",
                  calls_value(query, node->row == TREE_FOLDED_ROW ? 0 : node->row,
                              outline_sum(line, section->calls)));
    put_metrics(section, line, table);
    if (share_title)
        table_put(table, "weight_percent", share_title, weight_share(section, line));
    if (!is_text || !section->graph->keys.count)
        return;
    bool has_function = !line.is_rest && node->row != TREE_FOLDED_ROW;
    table_put(table, "address", "Address",
              has_function ? value_address(query->functions.items[node->row].address)
                           : value_none(""));
    table_put(table, "module", "Module",
              value_text(has_function ? query->names[node->row].module : ""));
}

// Counts do not tell the depth.
char *graph_describe_recursion(const struct node *node)
{
    const char *format =
        node->greatest_depth ? " (%s recursive, depth %" PRIu32 ")" : " (%s recursive)";
    AUTO_FREE char *count = string_format("%" PRIu64, node->recursive_calls);
    return string_format(node->recursive_calls ? format : "", count, node->greatest_depth);
}

static char *describe(void *context, struct outline_line line, struct table *json)
{
    struct section *section = context;
    const struct query *query = section->graph->query;
    struct node node = line.is_rest ? (struct node){0} : section->tree.nodes.items[*line.nodes];
    const struct name *name =
        line.is_rest || node.row == TREE_FOLDED_ROW ? NULL : &query->names[node.row];
    const char *label = name ? name->label : line.is_rest ? "[rest]" : TREE_FOLDED_NAME;
    if (json) {
        table_put(json, "function", "", value_text(name ? name->function : label));
        table_put(json, "module", "", value_text(name ? name->module : ""));
        table_put(json, "label", "", value_text(label));
        table_put(json, "recursive_calls", "", value_number(node.recursive_calls));
        table_put(json, "greatest_depth", "", value_number(MAX(node.greatest_depth, 1)));
        return NULL;
    }
    bool marked = section->of_callees &&
                  overhead_in_self_ns(query->trace, node.calls, section->calls_made[*line.nodes],
                                      node.self_ns) > node.self_ns / 2;
    section->has_marks |= marked;
    const char *mark = marked ? " " TRACER_MARK : name ? counted_mark(query, node.row) : "";
    AUTO_FREE char *recursion = graph_describe_recursion(&node);
    const char *source = name && section->graph->options->source_lines ? name->source : "";
    return string_format("%s%s%s%s%s%s", name ? name->line_label : label, *source ? " [" : "",
                         source, *source ? "]" : "", recursion, mark);
}

static struct outline outline_of(struct section *section, const char *title)
{
    return (struct outline){
        .tree = &section->tree,
        .weights = section->weights,
        .wanted = section->wanted,
        .least = section->graph->options->tree.least,
        .title = title,
        .keys = section->graph->keys.count ? &section->graph->keys : NULL,
        .context = section,
        .figures = put_figures,
        .name = describe,
    };
}

static void write_json(struct graph *graph, struct out *out)
{
    struct json json = frame_open_json(graph->query, out);
    value_write_json(&json, "total_ns",
                     time_value(graph->query->trace, graph->main.totals_ns[TREE_ROOT]));
    struct outline outline = outline_of(&graph->main, "");
    outline_write_json(&outline, &json, "nodes");
    if (graph->approaches.graph) {
        outline = outline_of(&graph->approaches, "");
        outline_write_json(&outline, &json, "paths");
    }
    frame_close_json(graph->query, &json);
}

void graph_write(struct graph *graph, struct out *out)
{
    if (graph->options->format == FORMAT_JSON) {
        write_json(graph, out);
        return;
    }
    AUTO_FREE char *function = text_printable(graph->function ? graph->function : "");
    if (graph->approaches.graph) {
        out_format(out, "# The paths to %s, with its time and calls by way of each\n", function);
        struct outline outline = outline_of(&graph->approaches, "Path");
        outline_write_text(&outline, out);
        out_format(out, "\n# What %s calls, by all paths\n", function);
    } else if (graph->options->callers) {
        out_format(out, "# %s%s time and calls, by way of each of its callers\n",
                   *function ? function : "Each function", *function ? "'s total" : "'s self");
    }
    struct outline outline = outline_of(&graph->main, "Function");
    outline_write_text(&outline, out);
    frame_add_footers(graph->query, graph->main.has_marks, out);
    if (modes_tree_remark(graph->query->trace))
        VEC_PUSH(&out->footers, string_copy(modes_tree_remark(graph->query->trace)));
}

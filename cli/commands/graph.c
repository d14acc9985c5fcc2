#include "views/graph.h"
#include "commands/options/reading.h"
#include "views/family.h"

struct options {
    struct reading_options reading;
    struct graph_options graph;
    bool tasks;
};

static const struct option_group graph_option_group = OPTION_GROUP(
    "Graph",
    {"callers", 0, parse_flag, offsetof(struct options, graph.callers), NULL,
     "Invert the tree: put each function's callers under it"},
    {"weight", 's', parse_string, offsetof(struct options, graph.weight), "WHAT",
     "Sort and sum branches by self (time, the default), calls, a counter's name, cpu or "
     "off-cpu"},
    {"task", 0, parse_flag, offsetof(struct options, tasks), NULL,
     "Show the tree of processes and threads"},
    {"output-fields", 'f', parse_list, offsetof(struct options, graph.fields), "FIELD,...",
     "Beside the calls, show these of total, self, total%, self%, addr, module, a counter and "
     "none; with --task, total, self and tid; a leading + adds to the default"},
    {"srcline", 0, parse_flag, offsetof(struct options, graph.source_lines), NULL,
     "Show where each function is defined"});

static struct error *show_tasks(const struct options *options, const struct query *query)
{
    AUTO(strings_fini) string_vec keys = {0};
    TRY(family_choose(query, &options->graph.fields, &keys));
    struct out *out = terminal_open(&options->reading.terminal);
    family_write(query, &keys, options->graph.format, out);
    return reading_finish(query, out);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    if (options->tasks && (invocation->operand_count || options->graph.callers))
        return error_new("--task shows no functions; to count only one's calls, use -F");
    struct reading_options reading = options->reading;
    reading.query.metrics = METRICS_OF_PATHS;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&reading, &query));
    if (options->tasks)
        return show_tasks(options, query);
    AUTO(graph_drop) struct graph *graph = NULL;
    TRY(graph_new(query, &options->graph, invocation->operands[0], &graph));
    struct out *out = terminal_open(&options->reading.terminal);
    graph_write(graph, out);
    return reading_finish(query, out);
}

const struct command graph_command = {
    .name = "graph",
    .operands = "[FUNCTION]",
    .summary = "Show the call tree, with recursion collapsed",
    .most_operands = 1,
    COMMAND_OPTIONS({&graph_option_group, 0}, USE(tree_option_group, graph.tree),
                    USE(format_option_group, graph.format), READING_OPTION_USES),
    .run = run,
};

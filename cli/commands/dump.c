#include "commands/reading.h"
#include "views/folded.h"

struct options {
    struct reading_options reading;
    int format;
    char *weight;
};

static struct error *parse_format(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"", "folded", NULL}, field);
}

static const struct option_group dump_option_group = {
    "Export",
    (const struct option_spec[]){
        {"format", 0, parse_format, offsetof(struct options, format), "FORMAT",
         "folded: a line for each call path, as flame graph tools take"},
        {"weight", 0, parse_string, offsetof(struct options, weight), "WHAT",
         "self (default) gives nanoseconds of self time; or calls, a counter's name, cpu or "
         "off-cpu"},
        {0},
    },
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    (void)invocation;
    const struct options *options = opaque;
    if (!options->format)
        return error_new("dump needs a format: --format=folded");
    AUTO(query_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    struct weight weight;
    TRY(weight_parse(&query->measures, options->weight, &weight));
    AUTO(rows_fini) struct rows rows;
    rows_init(&rows, query, BY_NAME);
    AUTO(tree_fini) struct tree tree;
    tree_init(&tree, TREE_NODE_LIMIT, query->measures.count);
    paths_collect(query, &(struct path_options){.rows = &rows}, &tree, NULL);

    struct out *out = terminal_open(&options->reading.terminal);
    AUTO(error_drop)
    struct error *refusal = folded_write(query, &rows, &tree, weight, out);
    TRY(reading_finish(query, out));
    return TAKE(refusal);
}

const struct command dump_command = {
    .name = "dump",
    .operands = "",
    .summary = "Export a trace for other tools",
    .options = (const struct option_use[]){{&dump_option_group, 0}, READING_OPTION_USES, {0}},
    .options_size = sizeof(struct options),
    .run = run,
};

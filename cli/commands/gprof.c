#include "views/gprof.h"
#include "commands/options/reading.h"

struct options {
    struct reading_options reading;
    struct gprof_options gprof;
    int format;
};

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    AUTO(callgraph_fini) struct callgraph graph;
    callgraph_init(&graph, query);
    struct out *out = terminal_open(&options->reading.terminal);
    if (options->format == FORMAT_JSON)
        gprof_write_json(query, &graph, out);
    else
        gprof_write_text(query, &graph, &options->gprof, out);
    return reading_finish(query, out);
}

const struct command gprof_command = {
    .name = "gprof",
    .operands = "",
    .summary = "Show a flat profile and a call graph, as gprof does",
    COMMAND_OPTIONS(USE(gprof_option_group, gprof), USE(format_option_group, format),
                    READING_OPTION_USES),
    .run = run,
};

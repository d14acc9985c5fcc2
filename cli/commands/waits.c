#include "views/waits.h"
#include "commands/options/command.h"
#include "commands/options/reading.h"

struct options {
    struct reading_options reading;
    struct waits_options waits;
};

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    TRY(trace_require(query->trace, HAS_WAITS));
    if (query_goes_by_values(query))
        return error_new("waits go by their call paths, which have no values; leave out conditions "
                         "and --by-arg");
    struct out *out = terminal_open(&options->reading.terminal);
    waits_write(query, &options->waits, out);
    return reading_finish(query, out);
}

const struct command waits_command = {
    .name = "waits",
    .operands = "",
    .summary = "Show what was waited for, by whom, and who ended each wait",
    COMMAND_OPTIONS(USE(waits_option_group, waits), READING_OPTION_USES),
    .run = run,
};

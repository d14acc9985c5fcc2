#include "views/tui/tui.h"
#include "commands/options/reading.h"

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct reading_options *options = opaque;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(options, &query));
    TRY(tui_run(query, terminal_has_color(&options->terminal)));
    reading_say_notes(query);
    return NULL;
}

const struct command tui_command = {
    .name = "tui",
    .operands = "",
    .summary = "Browse the report, the graph and the replay in the terminal",
    .options = (const struct option_use[]){READING_OPTION_USES, {0}},
    .options_size = sizeof(struct reading_options),
    .run = run,
};

#include "views/tui/tui.h"

#include "commands/options/command.h"
#include "commands/options/reading.h"
#include "views/common/source.h"

struct options {
    struct reading_options reading;
    struct tui_options tui;
    bool starts_with_report; // It always does.
};

static const struct option_group tui_option_group = OPTION_GROUP(
    "Columns",
    {"output-fields", 'f', parse_list, offsetof(struct options, tui.fields), "FIELD,...",
     "Show these fields, as report has them; a leading + adds to the default"},
    {"sort", 's', parse_list, offsetof(struct options, tui.sort_keys), "FIELD",
     "Sort by this field at first"},
    {"report", 0, parse_flag, offsetof(struct options, starts_with_report), NULL, NULL});

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    struct tui_options tui = options->tui;
    tui.color = terminal_has_color(&options->reading.terminal);
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    TRY(tui_run(query, &tui));
    reading_say_notes(query);
    return NULL;
}

const struct command tui_command = {
    .name = "tui",
    .operands = "",
    .summary = "Browse the report, the graph and the replay in the terminal",
    COMMAND_OPTIONS({&tui_option_group, 0}, {&source_option_group, 0}, READING_OPTION_USES),
    .run = run,
};

#include "commands/options/command.h"
#include "console/say.h"
#include "console/terminal.h"
#include "perf/sources.h"
#include "views/events.h"

struct options {
    struct terminal_options terminal;
    int format;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(table_fini) struct table table = {0};
    TRY(events_tabulate(invocation->operands[0], options->format, &table));
    struct out *out = terminal_open(&options->terminal);
    if (options->format == FORMAT_JSON) {
        struct json json;
        json_init(&json, out, JSON_INDENTED);
        table_write_json(&table, &json, "events");
        json_close(&json, '}');
    } else {
        table_write_text(&table, out);
    }
    TRY(terminal_close(out));
    if (pmu_has_cores() && !native_knows_cpu())
        say("libpfm4 does not know this CPU, so it has no native events here; those of kind pmu "
            "come from sysfs, and rNNNN is the raw code NNNN of the CPU's manual");
    return NULL;
}

const struct command list_command = {
    .name = "list",
    .operands = "[PATTERN]",
    .summary = "List the events that -e takes, and whether each opens here",
    .most_operands = 1,
    COMMAND_OPTIONS(USE(format_option_group, format), USE(terminal_option_group, terminal)),
    .run = run,
};

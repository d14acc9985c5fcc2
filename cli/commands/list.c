#include <sys/stat.h>

#include "base/files.h"
#include "commands/options/command.h"
#include "console/say.h"
#include "console/terminal.h"
#include "perf/sources.h"
#include "views/events.h"
#include "views/probe_list.h"

struct options {
    struct terminal_options terminal;
    int format;
};

// The file that an operand names, or NULL if it is a pattern. One in PATH must match no event.
static char *find_file(const char *operand, bool matches_events)
{
    struct stat status;
    if (operand && stat(operand, &status) == 0 && S_ISREG(status.st_mode) &&
        (strchr(operand, '/') || !matches_events))
        return string_copy(operand);
    return operand && !matches_events ? path_search(operand) : NULL;
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    const char *operand = invocation->operands[0];
    AUTO(table_fini) struct table events = {0};
    AUTO(error_drop) struct error *mismatch = events_tabulate(operand, options->format, &events);
    AUTO_FREE char *file = find_file(operand, events.values.count);
    AUTO(table_fini) struct table probes = {0};
    TRY(file ? probe_list_tabulate(file, &probes) : TAKE(mismatch));

    struct out *out = terminal_open(&options->terminal);
    if (options->format == FORMAT_JSON) {
        struct json json;
        json_init(&json, out, JSON_INDENTED);
        table_write_json(file ? &probes : &events, &json, file ? "probes" : "events");
        json_close(&json, '}');
    } else {
        table_write_text(file ? &probes : &events, out);
    }
    TRY(terminal_close(out));
    if (file && !probes.values.count)
        say("'%s' has no static probes; its libraries may, and 'ldd' lists those", file);
    if (!file && operand && access(operand, X_OK) == 0)
        say("'%s' was taken as a pattern; for the file's static probes, write './%s'", operand,
            operand);
    if (!file && pmu_has_cores() && !native_knows_cpu())
        say("libpfm4 does not know this CPU, so it has no native events here; those of kind pmu "
            "come from sysfs, and rNNNN is the raw code NNNN of the CPU's manual");
    return NULL;
}

const struct command list_command = {
    .name = "list",
    .operands = "[PATTERN | FILE]",
    .summary = "List the events that -e takes, or a file's static probes for -E",
    .most_operands = 1,
    COMMAND_OPTIONS(USE(format_option_group, format), USE(terminal_option_group, terminal)),
    .run = run,
};

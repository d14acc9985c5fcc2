#include "views/info.h"
#include "commands/options/reading.h"
#include "views/common/table.h"

struct options {
    char *path;
    struct terminal_options terminal;
    int format;
};

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    char *path = (char *)trace_path(options->path);
    const struct reading_options everything = {.paths = {.items = &path, .count = 1, .capacity = 1},
                                               .query.joins_forks = true};
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&everything, &query));
    struct trace *trace = query->trace;
    if (!trace_has(trace, HAS_ONE_RUN))
        return error_new("info takes one trace");
    trace_verify(trace);
    AUTO(strings_fini) string_vec losses = {0};
    trace_losses(trace, &losses);

    struct out *out = terminal_open(&options->terminal);
    (options->format == FORMAT_JSON ? info_write_json : info_write_text)(query, &losses, out);
    TRY(terminal_close(out));
    if (!isatty(STDOUT_FILENO)) // There they have just been seen.
        say_each(&losses);
    return NULL;
}

const struct command info_command = {
    .name = "info",
    .operands = "",
    .summary = "Show what a trace is of, and whether anything was lost",
    COMMAND_OPTIONS(USE(file_option_group, path), USE(format_option_group, format),
                    USE(terminal_option_group, terminal)),
    .run = run,
};

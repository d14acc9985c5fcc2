#include "views/info.h"
#include "commands/options/reading.h"
#include "views/common/table.h"
#include "views/family.h"

struct options {
    char *path;
    struct terminal_options terminal;
    int format;
    bool tasks;
};

static const struct option_group task_option_group =
    OPTION_GROUP("", {"task", 0, parse_flag, 0, NULL, NULL});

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
    if (options->tasks) {
        struct out *out = terminal_open(&options->terminal);
        family_write(query, &(string_vec){0}, options->format, out);
        return reading_finish(query, out);
    }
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
                    USE(terminal_option_group, terminal), USE(task_option_group, tasks)),
    .run = run,
};

#include "views/info.h"
#include "commands/options/reading.h"
#include "views/common/table.h"

struct options {
    char *path;
    struct terminal_options terminal;
    int format;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    (void)invocation;
    const struct options *options = opaque;
    char *path = (char *)trace_path(options->path);
    const struct reading_options everything = {.paths = {&path, 1, 1}};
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
    .options =
        (const struct option_use[]){
            {&file_option_group, offsetof(struct options, path)},
            {&format_option_group, offsetof(struct options, format)},
            {&terminal_option_group, offsetof(struct options, terminal)},
            {0},
        },
    .options_size = sizeof(struct options),
    .run = run,
};

#include <signal.h>

#include "base/text.h"
#include "commands/reading.h"
#include "record/recorder.h"

struct options {
    char *path;
    struct record_options record;
    struct filter_options filter;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(output_close) struct output output;
    TRY(output_open(&output, trace_path(options->path)));
    AUTO(recording_fini) struct recording result = {0};
    TRY(record_program(invocation->operands, &options->record, &options->filter, &output, false,
                       &result));
    signal(SIGPIPE, SIG_IGN); // The program's status matters more than these lines.
    signal(SIGXFSZ, SIG_IGN);
    say_each(&result.notes);
    say_each(&result.warnings);
    say("%s call%s, %s thread%s, %s in %s", text_count(result.call_count).text,
        plural(result.call_count), text_count(result.thread_count).text,
        plural(result.thread_count), text_size(result.size_bytes).text, output.path);
    invocation->status = result.status;
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .operands = "[--] PROGRAM [ARGS]",
    .summary = "Run a program and write a trace of its calls",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options =
        (const struct option_use[]){
            {&file_option_group, offsetof(struct options, path)},
            {&record_option_group, offsetof(struct options, record)},
            {&filter_option_group, offsetof(struct options, filter)},
            {0},
        },
    .options_size = sizeof(struct options),
    .run = run,
};

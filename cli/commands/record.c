#include <signal.h>

#include "base/text.h"
#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "commands/options/scripting.h"
#include "console/say.h"
#include "views/crash.h"

struct options {
    char *path;
    char *script;
    struct record_options record;
    struct filter_options filter;
};

static char *count_of(uint64_t count, const char *noun)
{
    return string_format("%s %s%s", text_count(count).text, noun, plural(count));
}

static struct error *show_crash(const struct staged_file *output)
{
    enum { MOST_THREADS = 16 };
    const struct query_options everything = {.joins_forks = true};
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open_output(output, &everything, &query));
    AUTO(crash_fini) struct crash crash;
    crash_init(&crash, query);
    AUTO_FREE struct out *out = NEW(struct out);
    out->fd = STDERR_FILENO;
    crash_write_text(query, &crash, MOST_THREADS, out);
    return out_finish(out);
}

static struct error *add_options(const void *options, string_vec *words)
{
    return scripting_prepare(((const struct options *)options)->script, words);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    TRY(recording_check_subject(&options->record, "record", invocation->operand_count));
    if (options->script && is_standard_output(trace_path(options->path)))
        return error_new("-S reads the trace afterwards, so it needs a file; name one with -d");
    AUTO(staged_file_close) struct staged_file output;
    TRY(output_open_named(&output, trace_path(options->path)));
    AUTO(recording_fini) struct recording result = {0};
    TRY(record_program(invocation->operands, &options->record, &options->filter, &output,
                       options->script != NULL, &result));
    signal(SIGPIPE, SIG_IGN); // The program's status matters more than these lines.
    signal(SIGXFSZ, SIG_IGN);
    say_each(&result.notes);
    say_each(&result.warnings);
    if (result.was_killed && result.status != 128 + SIGPIPE && !output.is_stream)
        error_free(show_crash(&output));
    bool is_sampled = result.is_sampled;
    AUTO(strings_fini) string_vec parts = {0};
    if (result.call_count || !is_sampled)
        VEC_PUSH(&parts, count_of(result.call_count, "call"));
    if (is_sampled)
        VEC_PUSH(&parts, count_of(result.sample_count, "sample"));
    VEC_PUSH(&parts, count_of(result.thread_count, "thread"));
    AUTO_FREE char *counts = strings_join(&parts, ", ");
    say("%s, %s in %s", counts, text_size(result.size_bytes).text,
        output.path ? output.path : "standard output");
    invocation->status = result.status;
    return options->script
               ? scripting_run((struct script_run){options->script, output.fd, .was_recorded = true,
                                                   .is_recording = true, .invocation = invocation},
                               &invocation->status)
               : NULL;
}

const struct command record_command = {
    .name = "record",
    .operands = "[--] PROGRAM [ARGS] | -p PID",
    .summary = "Run a program and write a trace of its calls",

    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS(USE(file_option_group, path), RECORDING_OPTION_USES(struct options),
                    USE(keep_option_group, record), USE(mode_option_group, record),
                    USE(filter_option_group, filter), USE(hidden_script_option_group, script)),
    .add_options = add_options,
    .run = run,
};

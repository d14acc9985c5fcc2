#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "commands/options/scripting.h"
#include "record/recorder.h"
#include "record/store/output.h"
#include "trace/merge.h"

struct options {
    struct reading_options reading;
    struct record_options record;
    char *script;
    char *path;
    bool records;
};

static const struct option_group recording_option_group = OPTION_GROUP(
    "Recording first", {"record", 0, parse_flag, 0, NULL,
                        "Record the program, to a file only with -d, and run the script on that"});

static struct error *add_options(const void *opaque, string_vec *words)
{
    const struct options *options = opaque;
    AUTO(strings_fini) string_vec unused = {0};
    return scripting_prepare(options->script, options->records ? words : &unused);
}

static struct error *record_first(const struct options *options, struct invocation *invocation)
{
    TRY(recording_check_subject(&options->record, "script --record", invocation->operand_count));
    AUTO(staged_file_close) struct staged_file output;
    TRY(options->path ? output_open_named(&output, options->path) : output_open(&output, NULL));
    AUTO(recording_fini) struct recording result = {0};
    TRY(record_program(invocation->operands, &options->record, &options->reading.query.filter,
                       &output, true, &result));
    say_each(&result.warnings);
    invocation->status = result.status;
    return scripting_run((struct script_run){options->script, output.fd, .was_recorded = true,
                                             .invocation = invocation},
                         &invocation->status);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    if (!options->script)
        return error_new("name a script with -S FILE.py; or, to trace the program of this name, "
                         "write 'ftrace-c live script'");
    if (options->records)
        return record_first(options, invocation);

    char *path = (char *)trace_path(options->path);
    AUTO(trace_drop) struct trace *trace = NULL;
    TRY(traces_open(&(string_vec){&path, 1, 1}, &trace));
    TRY(trace_require(trace, HAS_TIMELINE));
    return scripting_run((struct script_run){options->script, trace->fd, .invocation = invocation},
                         &invocation->status);
}

const struct command script_command = {
    .name = "script",
    .operands = "[WORDS | --record PROGRAM [ARGS]]",
    .summary = "Run a Python script on every call, as uftrace does",
    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS(USE(script_option_group, script), USE(recording_option_group, records),
                    USE(file_option_group, path), RECORDING_OPTION_USES(struct options),
                    USE(filter_option_group, reading.query.filter),
                    USE(query_option_group, reading.query)),
    .add_options = add_options,
    .run = run,
};

#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "commands/options/scripting.h"
#include "record/target/launch.h"
#include "views/replay.h"
#include "views/report.h"

struct options {
    struct reading_options reading;
    struct record_options record;
    struct replay_options replay;
    char *script;
    char *path;
    bool keeps_trace;
    bool reports;
    bool lists_probes;
};

#define FIELD(name) offsetof(struct options, name)

static const struct option_group live_option_group =
    OPTION_GROUP("", {"record", 0, parse_flag, FIELD(keeps_trace), NULL, NULL},
                 {"data", 'd', parse_string, FIELD(path), "FILE", NULL},
                 {"report", 0, parse_flag, FIELD(reports), NULL, NULL},
                 {"list-event", 0, parse_flag, FIELD(lists_probes), NULL, NULL});

static struct error *add_options(const void *options, string_vec *words)
{
    return scripting_prepare(((const struct options *)options)->script, words);
}

static struct error *list_probes(const char *name, int *status)
{
    AUTO(program_fini) struct program program = {0};
    TRY(program_find(&program, (char *[]){(char *)name, NULL}));
    return command_run(&list_command, (char *[]){"--", program.path, NULL}, status);
}

static struct error *show(const struct options *options, struct query *query)
{
    const struct report_options usual = {0};
    AUTO(report_drop) struct report *report = NULL;
    if (options->reports)
        TRY(report_new(query, &usual, &report));
    struct out *out = terminal_open(&options->reading.terminal);
    if (report) {
        report_write(report, out);
        out_char(out, '\n');
    }
    replay_write(query, &options->replay, query->options->range, out);
    return terminal_close(out);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    TRY(recording_check_subject(&options->record, "live", invocation->operand_count));
    if (options->lists_probes && invocation->operand_count)
        return list_probes(*invocation->operands, &invocation->status);
    TRY(replay_check(&options->replay));
    if (options->replay.follows)
        return error_new("--follow is for replay, beside a running record");
    if (options->path && is_standard_output(options->path))
        return error_new("live writes its calls to standard output; use 'record -d -'");

    AUTO(staged_file_close) struct staged_file output;
    TRY(options->keeps_trace || options->path
            ? output_open_named(&output, trace_path(options->path))
            : output_open(&output, NULL));
    AUTO(recording_fini) struct recording result = {0};
    TRY(record_program(invocation->operands, &options->record, &options->reading.query.filter,
                       &output, true, &result));
    invocation->status = result.status;
    if (options->script)
        TRY(scripting_run((struct script_run){options->script, output.fd, .was_recorded = true,
                                              .is_recording = true, .invocation = invocation},
                          &invocation->status));

    // The recorder has applied the filters that it shares with the readers, and has only recorded
    // events that were asked for.
    struct query_options rest = options->reading.query;
    rest.filter.are_applied = rest.joins_forks = true;
    rest.no_events = false;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open_output(&output, &rest, &query));
    TRY(show(options, query));
    AUTO(strings_fini) string_vec notes = query_notes(query); // Whole, as no file is left for info.
    say_each(&notes);
    say_each(&result.warnings);
    return NULL;
}

const struct command live_command = {
    .name = "live",
    .operands = "[--] PROGRAM [ARGS] | -p PID",
    .summary = "Record and then replay, leaving no file",

    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS(RECORDING_OPTION_USES(struct options), USE(replay_option_group, replay),
                    VIEWING_OPTION_USES, {&live_option_group, 0},
                    USE(hidden_script_option_group, script)),
    .add_options = add_options,
    .run = run,
};

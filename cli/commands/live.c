#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "views/replay.h"

struct options {
    struct reading_options reading;
    struct record_options record;
    struct replay_options replay;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    TRY(recording_check_subject(&options->record, "live", invocation->operand_count));
    TRY(replay_check(&options->replay));
    if (options->replay.follows)
        return error_new("--follow is for replay, beside a running record");
    AUTO(staged_file_close) struct staged_file output;
    TRY(output_open(&output, NULL));
    AUTO(recording_fini) struct recording result = {0};
    TRY(record_program(invocation->operands, &options->record, &options->reading.query.filter,
                       &output, true, &result));

    // The recorder has applied the filters that it shares with the readers.
    struct query_options rest = options->reading.query;
    rest.filter.are_applied = rest.joins_forks = true;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open_output(&output, &rest, &query));
    struct out *out = terminal_open(&options->reading.terminal);
    replay_write(query, &options->replay, rest.range, out);
    TRY(terminal_close(out));
    AUTO(strings_fini) string_vec notes = query_notes(query); // Whole, as no file is left for info.
    say_each(&notes);
    say_each(&result.warnings);
    invocation->status = result.status;
    return NULL;
}

const struct command live_command = {
    .name = "live",
    .operands = "[--] PROGRAM [ARGS] | -p PID",
    .summary = "Record and then replay, leaving no file",

    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS(RECORDING_OPTION_USES(struct options), USE(replay_option_group, replay),
                    VIEWING_OPTION_USES),
    .run = run,
};

#include "views/stat.h"
#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "console/say.h"

struct options {
    struct record_options record;
    struct query_options query;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(staged_file_close) struct staged_file output;
    TRY(output_open(&output, NULL));
    AUTO(run_totals_fini) struct run_totals totals = {0};
    struct record_options record = options->record;
    record.totals = &totals;
    AUTO(recording_fini) struct recording result = {0};
    TRY(record_program(invocation->operands, &record, &options->query.filter, &output, false,
                       &result));

    struct query_options rest = {.filter.demangle = options->query.filter.demangle};
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open_output(&output, &rest, &query));
    AUTO_FREE struct out *out = NEW(struct out);
    out->fd = STDERR_FILENO; // As in perf stat: standard output is the program's.
    stat_write(&totals, query, out);
    TRY(out_finish(out));
    VEC_EACH(note, &result.notes) // Totals alone are a fine result, so these warn of nothing then.
        say("%s%s", result.call_count ? "warning: " : "", *note);
    trace_warn_of_pauses(query->trace, &result.warnings);
    say_each(&result.warnings);
    invocation->status = result.status;
    return NULL;
}

const struct command stat_command = {
    .name = "stat",
    .operands = "[--] PROGRAM [ARGS]",
    .summary = "Run a program, and show its counters' totals and top functions",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS(RECORDING_OPTION_USES(struct options), USE(filter_option_group, query.filter)),
    .run = run,
};

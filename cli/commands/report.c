#include "views/report.h"
#include "commands/reading.h"

struct options {
    struct reading_options reading;
    struct report_options report;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    (void)invocation;
    const struct options *options = opaque;
    AUTO(query_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    AUTO(report_drop) struct report *report = NULL;
    TRY(report_new(query, &options->report, &report));
    struct out *out = terminal_open(&options->reading.terminal);
    report_write(report, out);
    return reading_finish(query, out);
}

const struct command report_command = {
    .name = "report",
    .operands = "",
    .summary = "Show calls, total time and self time for each function",
    .options =
        (const struct option_use[]){
            {&report_option_group, offsetof(struct options, report)},
            READING_OPTION_USES,
            {0},
        },
    .options_size = sizeof(struct options),
    .run = run,
};

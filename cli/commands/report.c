#include "views/report.h"
#include "commands/options/comparing.h"
#include "views/across.h"

struct options {
    struct reading_options reading;
    struct report_options report;
    char *other;
    string_vec rules;
    struct diff_policy policy;
};

static const struct option_group other_option_group = OPTION_GROUP(
    "Comparing", {"diff", 0, parse_string, offsetof(struct options, other), "NEW",
                  "The same as 'ftrace-c diff FILE NEW', where FILE is the trace of -d"});

static struct error *compare(const struct options *options, int *status)
{
    const struct report_options *report = &options->report;
    if (!options->other)
        return error_new("--fail-on needs a second run; add --diff NEW");
    if (report->grouping || report->by_thread)
        return error_new("--diff has its own rows and columns; leave out --by and --task");
    AUTO(strings_fini) string_vec means = report_mean_fields(report);
    const char *path = NULL;
    TRY(reading_one_path(&options->reading, &path));
    return comparing_run((struct comparing){.old = path,
                                            .new = options->other,
                                            .reading = &options->reading,
                                            .sort_keys = &report->sort_keys,
                                            .rules = &options->rules,
                                            .fields = means.count ? &means : &report->fields,
                                            .diff = {.policy = options->policy,
                                                     .source_files = report->source_lines,
                                                     .row_limit = report->row_limit,
                                                     .format = report->format}},
                         status);
}

static struct error *show_each_trace(const struct options *options, struct query *query)
{
    const struct report_options *report = &options->report;
    if (report->fields.count || report->sort_keys.count || report->by_thread ||
        report->source_lines)
        return error_new(
            "--by=trace has its own columns and order; leave out -f, -s, --task and --srcline");
    struct out *out = terminal_open(&options->reading.terminal);
    across_write(query, report->format, report->row_limit, out);
    return reading_finish(query, out);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    if (options->other || options->rules.count)
        return compare(options, &invocation->status);
    struct reading_options reading = options->reading;
    reading.query.metrics =
        options->report.grouping == BY_TRACE ? METRICS_OF_PATHS : METRICS_WITH_CORRECTIONS;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&reading, &query));
    if (options->report.grouping == BY_TRACE)
        return show_each_trace(options, query);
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
    COMMAND_OPTIONS(USE(report_option_group, report), {&other_option_group, 0},
                    USE(threshold_option_group, rules), USE(policy_option_group, policy),
                    READING_OPTION_USES),
    .run = run,
};

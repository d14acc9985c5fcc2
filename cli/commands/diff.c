#include "commands/options/comparing.h"

struct options {
    struct reading_options reading;
    struct diff_options diff;
    string_vec fields;
    string_vec sort_keys;
    string_vec rules;
};

static const struct option_group diff_option_group = OPTION_GROUP(
    "Diff (either file may be a saved 'report --format=json')",
    {"graph", 0, parse_flag, offsetof(struct options, diff.by_path), NULL, "Compare by call path"},
    {"output-fields", 'f', parse_list, offsetof(struct options, fields), "FIELD,...",
     "Show these of calls, total, self, avg, min, max, p50, p90, p99, self-avg, self-min, "
     "self-max, a counter and all; a leading + adds to the default"},
    {"sort", 's', parse_list, offsetof(struct options, sort_keys), "FIELD",
     "Sort by the size of the change in such a field; the default is total, or the first of -f"},
    {"srcline", 0, parse_flag, offsetof(struct options, diff.source_files), NULL,
     "Show the file that each function is in"},
    {"count", 'n', parse_positive, offsetof(struct options, diff.row_limit), "N",
     "Show only the first N functions"},
    {"format", 0, parse_table_format, offsetof(struct options, diff.format), "FORMAT",
     "text (default), csv or json"});

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    return comparing_run((struct comparing){.old = invocation->operands[0],
                                            .new = invocation->operands[1],
                                            .reading = &options->reading,
                                            .fields = &options->fields,
                                            .sort_keys = &options->sort_keys,
                                            .rules = &options->rules,
                                            .diff = options->diff},
                         &invocation->status);
}

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Compare two runs, and fail on a regression",
    .least_operands = 2,
    .most_operands = 2,
    COMMAND_OPTIONS({&diff_option_group, 0}, USE(threshold_option_group, rules),
                    USE(tree_option_group, diff.tree), VIEWING_OPTION_USES,
                    USE(start_option_group, reading.query),
                    USE(symbols_option_group, reading.query),
                    {&policy_option_group, offsetof(struct options, diff.policy)}),
    .run = run,
};

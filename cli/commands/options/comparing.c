#include "commands/options/comparing.h"

#include "analysis/latency_figures.h"
#include "console/say.h"

const struct option_group threshold_option_group =
    OPTION_GROUP("Gate (the status is 1 if a rule is broken)",
                 {"fail-on", 0, parse_strings, 0, "RULE",
                  "Fail if any function's calls, total, self, avg, p50, p90, p99, max or a counter "
                  "grow by more than a limit, as in 'calls>10%' or 'total>5ms'; 'p99>20%@PATTERN' "
                  "looks only at matching functions"});

struct error *comparing_run(struct comparing comparing, int *status)
{
    if (comparing.diff.by_path && comparing.diff.format == FORMAT_CSV)
        return error_new("--graph has no CSV form; use --format=json");
    struct query_options own = comparing.reading->query;
    own.metrics = METRICS_OF_PATHS;
    const struct query_options *query = &own;
    AUTO(comparison_fini) struct comparison comparison = {0};
    TRY(comparison_load(&comparison, comparing.old, comparing.new, query));
    AUTO(vec_fini) string_vec named = {0};
    const string_vec lists[] = {*comparing.fields, *comparing.sort_keys, *comparing.rules};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH(text, &lists[i])
            VEC_PUSH(&named, *text);
    TRY(latency_figures_add(&comparison, &named));
    for (size_t i = 0, figure; i < comparing.fields->count; i++) {
        const char *name = comparing.fields->items[i];
        TRY(error_within(comparison_find_figure(&comparison, name + (*name == '+'), &figure),
                         "-f"));
        comparing.diff.is_chosen[figure] = true;
    }
    comparing.diff.has_choice = comparing.fields->count && **comparing.fields->items != '+' &&
                                comparing.diff.format == FORMAT_TEXT;
    const char *sort_key = comparing.sort_keys->count  ? comparing.sort_keys->items[0]
                           : comparing.diff.has_choice ? *comparing.fields->items
                                                       : "total";
    TRY(error_within(comparison_find_figure(&comparison, sort_key, &comparing.diff.sort), "-s"));
    if (comparing.diff.by_path)
        TRY(comparison_add_paths(&comparison, !comparing.diff.tree.no_collapse));
    AUTO(vec_fini) regression_vec regressions = {0};
    TRY(threshold_check(&comparison, comparing.rules, &query->filter, &regressions));

    struct out *out = terminal_open(&comparing.reading->terminal);
    diff_write(&comparison, &regressions, &comparing.diff, out);
    TRY(terminal_close(out));
    AUTO(strings_fini) string_vec notes = comparison_notes(&comparison, true);
    say_each(&notes);
    VEC_EACH(regression, &regressions) {
        AUTO_FREE char *sentence = diff_describe(&comparison, regression);
        say("regression: %s", sentence);
    }
    *status = regressions.count > 0;
    return NULL;
}

#include "commands/options/comparing.h"

#include "analysis/latency_figures.h"
#include "base/text.h"
#include "console/say.h"

const struct option_group threshold_option_group =
    OPTION_GROUP("Gate (the status is 1 if a rule is broken)",
                 {"fail-on", 0, parse_strings, 0, "RULE",
                  "Fail if any function's calls, total, self, avg, p50, p90, p99, max or a counter "
                  "grow by more than a limit, as in 'calls>10%' or 'total>5ms'; 'p99>20%@PATTERN' "
                  "looks only at matching functions"});

// Without any '+', and with uftrace's names made ours.
static string_vec own_names(const string_vec *typed)
{
    string_vec names = {0};
    VEC_EACH(text, typed) {
        const char *name = *text + (**text == '+');
        name += text_prefix_size(name, (const char *const[]){"total-", NULL});
        VEC_PUSH(&names, string_copy(strcmp(name, "call") == 0 ? "calls" : name));
    }
    return names;
}

static struct error *find_figures(const struct comparison *comparison, const string_vec *names,
                                  id_vec *figures)
{
    VEC_EACH(name, names) {
        size_t figure = 0;
        if (strcmp(*name, "all") == 0) {
            while (figure < comparison->figures.count)
                VEC_PUSH(figures, figure++);
        } else if (strcmp(*name, "none") != 0) {
            TRY(comparison_find_figure(comparison, *name, &figure));
            VEC_PUSH(figures, figure);
        }
    }
    return NULL;
}

// What orders the rows or may fail them is always shown.
static void add_usual(const struct comparison *comparison, struct comparing *comparing,
                      id_vec *figures)
{
    AUTO(vec_fini) id_vec added = *figures;
    *figures = (id_vec){0};
    if (added.count || comparing->diff.policy.is_given)
        diff_add_usual_figures(comparison, &(struct diff_policy){.is_given = true}, figures);
    VEC_EACH(figure, &added)
        VEC_PUSH(figures, *figure);
    VEC_PUSH(figures, comparing->diff.sort);
    VEC_EACH(rule, comparing->rules) {
        AUTO(strings_fini) string_vec words = strings_split(*rule, " >");
        error_free(
            find_figures(comparison, &(string_vec){words.items, MIN(words.count, 1), 1}, figures));
    }
    comparing->diff.needed_count = figures->count;
    diff_add_usual_figures(comparison, &comparing->diff.policy, figures);
}

struct error *comparing_run(struct comparing comparing, int *status)
{
    if (comparing.diff.by_path && comparing.diff.format == FORMAT_CSV)
        return error_new("--graph has no CSV form; use --format=json");
    struct query_options own = comparing.reading->query;
    own.metrics = METRICS_OF_PATHS;
    const struct query_options *query = &own;
    AUTO(comparison_fini) struct comparison comparison = {0};
    TRY(comparison_load(&comparison, comparing.old, comparing.new, query));
    AUTO(strings_fini) string_vec fields = own_names(comparing.fields);
    AUTO(strings_fini) string_vec sort_keys = own_names(comparing.sort_keys);
    AUTO(vec_fini) string_vec named = {0};
    const string_vec lists[] = {fields, sort_keys, *comparing.rules};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH(text, &lists[i])
            VEC_PUSH(&named, *text);
    TRY(latency_figures_add(&comparison, &named));

    bool adds = !comparing.fields->count || **comparing.fields->items == '+';
    AUTO(vec_fini) id_vec figures = {0};
    TRY(error_within(find_figures(&comparison, &fields, &figures), "-f"));
    comparing.diff.sort = !adds && figures.count && comparing.diff.format == FORMAT_TEXT
                              ? *figures.items
                              : FIGURE_TOTAL;
    comparing.diff.sorts_by_name = sort_keys.count && strcmp(*sort_keys.items, "func") == 0;
    if (sort_keys.count && !comparing.diff.sorts_by_name)
        TRY(error_within(
            comparison_find_figure(&comparison, *sort_keys.items, &comparing.diff.sort), "-s"));
    if (adds)
        add_usual(&comparison, &comparing, &figures);
    else
        comparing.diff.needed_count = figures.count;
    comparing.diff.figures = figures;
    comparing.diff.is_usual = !fields.count && !comparing.diff.policy.is_given;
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

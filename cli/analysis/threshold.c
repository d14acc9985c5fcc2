#include "analysis/threshold.h"

struct rule {
    size_t figure;
    struct percentage share; // Of the old figure. Unless it is given, `amount` is the limit.
    uint64_t amount;
    const char *pattern; // Or NULL.
};

static char *trimmed(const char *text, size_t size)
{
    while (size && text[size - 1] == ' ')
        size--;
    size_t blanks = MIN(strspn(text, " "), size);
    return string_slice(text + blanks, size - blanks);
}

static struct error *rule_parse(const struct comparison *comparison, const char *text,
                                struct rule *rule)
{
    const char *sign = strchr(text, '>');
    if (!sign)
        return error_new("write a rule as in 'calls>10%%' or 'total>5ms@parse', in quotes");
    const char *at = strchr(sign, '@');
    AUTO_FREE char *figure = trimmed(text, sign - text);
    AUTO_FREE char *limit = trimmed(sign + 1, strcspn(sign + 1, "@"));
    rule->pattern = at ? at + 1 : NULL;
    TRY(comparison_find_figure(comparison, figure, &rule->figure));
    if (strchr(limit, '%'))
        return parse_percentage(limit, &rule->share);
    const struct figure *it = &comparison->figures.items[rule->figure];
    return (it->is_time                          ? parse_duration
            : it->is_bytes && strchr(limit, 'B') ? parse_size
                                                 : parse_count)(limit, &rule->amount);
}

// With samples or a coarse clock, only the part of a change that chance cannot explain counts.
static bool breaks(const struct comparison *comparison, const struct match *match,
                   const struct rule *rule)
{
    unsigned __int128 old = match->figures[SIDE_OLD][rule->figure];
    unsigned __int128 new = match->figures[SIDE_NEW][rule->figure];
    uint64_t error = comparison_figure_error(comparison, match, rule->figure);
    if (new <= old + error)
        return false;
    unsigned __int128 growth = new - old - error;
    return rule->share.given ? growth * 1000000 > old * rule->share.millionths
                             : growth > rule->amount;
}

static string_vec list_symbols(const void *comparison)
{
    string_vec symbols = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_EACH(row, &((const struct comparison *)comparison)->sides[side].rows)
            VEC_PUSH(&symbols, row->symbol);
    return symbols;
}

// Sets `chosen`, by match. A pattern may fit a function on either side, or its label.
static struct error *choose(const struct comparison *comparison, const char *pattern,
                            const struct filter_options *options, bool *chosen)
{
    struct filter_options own = *options;
    own.catalog = (struct catalog){list_symbols, .context = comparison};
    AUTO(selector_drop) struct selector *selector = NULL;
    AUTO(error_drop)
    struct error *bad = selector_new_for(&own, (char *const *)&pattern, 1, &selector);
    bool is_label = false;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < comparison->sides[side].rows.count; i++) {
            const struct diff_row *row = &comparison->sides[side].rows.items[i];
            uint32_t match = comparison->match_of[side][i];
            if (!row->seen)
                continue;
            if (strcmp(comparison->matches.items[match].label, pattern) == 0)
                is_label = chosen[match] = true;
            if (selector && selector_action(selector,
                                            &(struct function_record){.symbol = row->symbol,
                                                                      .aliases = row->aliases},
                                            row->module))
                chosen[match] = true;
        }
    }
    if (is_label)
        return NULL;
    return selector ? selector_require_match(selector) : TAKE(bad);
}

static struct error *check_figure(const struct diff_side *side, size_t figure)
{
    bool has_counts = side->trace && side->trace->call_count;
    VEC_EACH(row, &side->rows)
        has_counts |= row->figures[FIGURE_CALLS] > 0;
    if (figure == FIGURE_CALLS && !has_counts && side->is_sampled)
        return error_new(
            "'%s' has samples but no counts; build with -pg, and record with {profile}",
            side->path);
    if (figure != FIGURE_CALLS && figure < FIRST_COUNT_FIGURE && side->lacks_times)
        return error_new("'%s' has no times; test calls, or record with {profile}", side->path);
    return NULL;
}

static bool is_self(const struct comparison *comparison, size_t figure)
{
    return figure != FIGURE_CALLS && !comparison->figures.items[figure].is_latency &&
           figure % 2 == FIGURE_SELF % 2;
}

static struct error *check_alike(const struct comparison *comparison, size_t figure)
{
    if (figure == FIGURE_CALLS)
        return NULL;
    AUTO_FREE char *mismatch =
        comparison_mismatch(comparison, comparison->figures.items[figure].is_time);
    if (mismatch)
        return error_new("%s; test calls, or record both alike", mismatch);
    const char *old = comparison->sides[SIDE_OLD].filters;
    const char *new = comparison->sides[SIDE_NEW].filters;
    if (is_self(comparison, figure) && strcmp(old, new) != 0)
        return error_new("a self figure includes the callees that are filtered out, and the two "
                         "were filtered differently: '%s' and '%s'; filter both alike",
                         old, new);
    return NULL;
}

// A call that was only counted is missing from its function's total, and is in its caller's self.
// Which calls those are differs from run to run. `chosen` is by match, or NULL for all.
static struct error *check_all_timed(const struct comparison *comparison, enum side side,
                                     size_t figure, const bool *chosen)
{
    const struct diff_side *data = &comparison->sides[side];
    for (size_t i = 0; figure != FIGURE_CALLS && i < data->rows.count; i++) {
        uint32_t match = comparison->match_of[side][i];
        if (data->rows.items[i].lacks_some_times &&
            (is_self(comparison, figure) || !chosen || chosen[match]))
            return error_new("in '%s' some calls of %s were only counted; test calls, or the total "
                             "of a function that was always timed",
                             data->path, comparison->matches.items[match].label);
    }
    return NULL;
}

static struct error *check_rule(const struct comparison *comparison, const char *text,
                                const struct filter_options *options, regression_vec *regressions)
{
    struct rule rule = {0};
    TRY(rule_parse(comparison, text, &rule));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(check_figure(&comparison->sides[side], rule.figure));
    TRY(check_alike(comparison, rule.figure));

    AUTO_FREE bool *chosen = NEW_ARRAY(bool, comparison->matches.count);
    if (rule.pattern)
        TRY(choose(comparison, rule.pattern, options, chosen));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(check_all_timed(comparison, side, rule.figure, rule.pattern ? chosen : NULL));
    VEC_EACH(match, &comparison->matches) {
        if (rule.pattern && !chosen[match - comparison->matches.items])
            continue;
        if (rule.figure != FIGURE_CALLS && (comparison_is_untimed(comparison, match, SIDE_OLD) ||
                                            comparison_is_untimed(comparison, match, SIDE_NEW))) {
            if (!rule.pattern)
                continue; // The rule finds its time in its callers.
            return error_new("the calls of %s were counted and not timed; test calls, or a "
                             "function that calls it",
                             match->label);
        }
        bool is_unknown = MAX(match->figures[SIDE_OLD][rule.figure],
                              match->figures[SIDE_NEW][rule.figure]) == COUNT_UNKNOWN;
        if (is_unknown && comparison->figures.items[rule.figure].is_latency)
            continue; // Only one side has calls of it.
        if (is_unknown)
            return error_new(
                "that count is unavailable for %s; record it again, or leave it out with @PATTERN",
                match->label);
        if (breaks(comparison, match, &rule))
            VEC_PUSH(regressions, {.rule = text, .match = match, .figure = rule.figure});
    }
    return NULL;
}

static struct error *check_usable(const struct diff_side *side)
{
    bool has_calls = false;
    VEC_EACH(row, &side->rows)
        has_calls |= row->seen;
    if (has_calls && !side->gap)
        return NULL;
    AUTO(strings_fini) string_vec notes = diff_side_notes(side, false);
    const char *cause = side->gap ? side->gap : notes.count ? VEC_LAST(&notes) : "record it again";
    return error_new("{thresholds} cannot judge '%s', which %s; %s", side->path,
                     has_calls ? "is incomplete" : "has no calls", cause);
}

struct error *threshold_check(const struct comparison *comparison, const string_vec *rules,
                              const struct filter_options *options, regression_vec *regressions)
{
    for (enum side side = 0; side < SIDE_COUNT && rules->count; side++)
        TRY(check_usable(&comparison->sides[side]));
    VEC_EACH(text, rules)
        TRY(error_within(check_rule(comparison, *text, options, regressions), "{thresholds} '%s'",
                         *text));
    return NULL;
}

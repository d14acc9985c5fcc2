#include "analysis/latency_figures.h"

#include "analysis/profile.h"

static uint64_t figure_of(const struct histograms *both, enum latency_figure latency)
{
    const struct histogram *calls = latency >= LATENCY_SELF_MEAN ? &both->self : &both->total;
    static const uint8_t percents[] = {[LATENCY_P50] = 50, [LATENCY_P90] = 90, [LATENCY_P99] = 99};
    return latency == LATENCY_MEAN || latency == LATENCY_SELF_MEAN ? histogram_mean_ns(calls)
           : latency == LATENCY_MAX || latency == LATENCY_SELF_MAX ? calls->max_ns
           : latency == LATENCY_MIN || latency == LATENCY_SELF_MIN
               ? calls->min_ns
               : histogram_percentile_ns(calls, percents[latency]);
}

static struct error *take_from_trace(struct comparison *comparison, enum side side,
                                     const id_vec *wanted)
{
    const struct diff_side *data = &comparison->sides[side];
    if (!trace_has(data->trace, HAS_DURATIONS))
        return error_new("%s needs the times of single calls, and '%s' has none; record it "
                         "plainly, or with {summary}",
                         latency_figures[*wanted->items].name, data->path);
    struct rows rows = {comparison->match_of[side], .examples.count = comparison->matches.count};
    AUTO(profile_fini) struct profile profile;
    profile_init(&profile, data->query, &rows, true);
    for (size_t row = 0; row < profile.row_count; row++)
        for (size_t i = 0;
             i < wanted->count && profile.histograms[row].total.count && !profile.rows[row].untimed;
             i++)
            comparison->matches.items[row].figures[side][comparison->figures.count + i] =
                figure_of(&profile.histograms[row], wanted->items[i]);
    return NULL;
}

// Of the clones of a function, the one with the most calls stands for all, but in the greatest
// time.
static struct error *take_from_saved(struct comparison *comparison, enum side side,
                                     enum latency_figure latency, size_t figure)
{
    const struct diff_side *data = &comparison->sides[side];
    AUTO_FREE uint64_t *most = NEW_ARRAY(uint64_t, comparison->matches.count);
    bool is_there = false;
    VEC_EACH(row, &data->rows) {
        uint32_t match = comparison->match_of[side][row - data->rows.items];
        uint64_t ns = row->latencies_ns[latency];
        uint64_t weight =
            latency == LATENCY_MAX || latency == LATENCY_SELF_MAX ? ns : row->figures[FIGURE_CALLS];
        is_there |= ns != COUNT_UNKNOWN;
        if (ns == COUNT_UNKNOWN || weight < most[match])
            continue;
        most[match] = weight;
        comparison->matches.items[match].figures[side][figure] = ns;
    }
    return is_there
               ? NULL
               : error_new("'%s' has no %s; save it with 'report {fields} +%s {json}'", data->path,
                           latency_figures[latency].name, latency_figures[latency].name);
}

static bool is_named(const string_vec *texts, const char *name)
{
    VEC_EACH(text, texts) {
        const char *start = *text + strspn(*text, " +");
        if (strncmp(start, name, strlen(name)) == 0 && strchr(" >", start[strlen(name)]))
            return true;
    }
    return false;
}

struct error *latency_figures_add(struct comparison *comparison, const string_vec *texts)
{
    AUTO(vec_fini) id_vec wanted = {0};
    for (enum latency_figure latency = 0; latency < LATENCY_COUNT; latency++)
        if (is_named(texts, latency_figures[latency].name))
            VEC_PUSH(&wanted, latency);
    size_t first = comparison->figures.count;
    for (enum side side = 0; side < SIDE_COUNT && wanted.count; side++) {
        for (size_t i = 0; i < wanted.count; i++) {
            VEC_EACH(match, &comparison->matches)
                match->figures[side][first + i] = COUNT_UNKNOWN;
            if (!comparison->sides[side].query)
                TRY(take_from_saved(comparison, side, wanted.items[i], first + i));
        }
        if (comparison->sides[side].query)
            TRY(take_from_trace(comparison, side, &wanted));
    }
    VEC_EACH(latency, &wanted)
        VEC_PUSH(&comparison->figures, latency_figures[*latency]);
    return NULL;
}

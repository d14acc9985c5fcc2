#include "query/metrics.h"

#include "base/text.h"
#include "base/values.h"

static struct metric describe(const struct counter_record *counter, enum counter_unit unit,
                              bool is_state)
{
    static const char *const state_titles[] = {"Running", "Blocked", "Pre-empted"};
    char *name = text_printable(*counter->name ? counter->name : "<unknown>");
    const char *title = is_state ? state_titles[counter->kind - COUNTER_RUNNING] : name;
    return (struct metric){
        .name = name,
        .remark = text_printable(counter->remark),
        .keys = {string_format(is_state ? "%s_total_ns" : "%s_total", name),
                 string_format(is_state ? "%s_ns" : "%s_self", name)},
        .titles = {string_format("%s total", title),
                   string_format(is_state ? "%s" : "%s self", title)},
        .unit = unit,
        .is_state = is_state,
    };
}

char *metrics_base_role(const char *role)
{
    static const char *const pairs[][2] = {
        {"instructions", "cycles"},    {"cache-misses", "cache-references"},
        {"branch-misses", "branches"}, {"-load-misses", "-loads"},
        {"-store-misses", "-stores"},  {"-prefetch-misses", "-prefetches"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const char *found = strstr(role, pairs[i][0]);
        if (found)
            return string_format("%.*s%s%s", (int)(found - role), role, pairs[i][1],
                                 found + strlen(pairs[i][0]));
    }
    return NULL;
}

static void add_ratio(struct metrics *metrics, size_t above)
{
    const struct counter_record *counters = metrics->trace->counters;
    AUTO_FREE char *role = text_printable(counters[above].role);
    AUTO_FREE char *base = metrics_base_role(role);
    size_t below = 0;
    while (base && below < metrics->count && strcmp(counters[below].role, base) != 0)
        below++;
    if (!base || below == metrics->count)
        return;
    const char *modifiers = strchrnul(role, ':');
    const char *misses = strstr(role, "-misses");
    int stem = misses ? (int)(misses - role) : 0;
    VEC_PUSH(
        &metrics->ratios,
        {.key = string_format("%.*s%s%s", stem, role, misses ? "-miss-percent" : "ipc", modifiers),
         .title = string_format("%.*s%s%s", stem, role, misses ? " miss %" : "IPC", modifiers),
         .above = above,
         .below = below,
         .is_share = misses != NULL});
}

void metrics_init(struct metrics *metrics, const struct trace *trace, const function_vec *functions)
{
    *metrics = (struct metrics){.trace = trace,
                                .functions = functions,
                                .count = trace->counter_count,
                                .first_state = trace->first_state};
    for (size_t i = 0; i < metrics->count; i++) {
        metrics->items[i] =
            describe(&trace->counters[i], trace->units[i], i - metrics->first_state < 3);
        add_ratio(metrics, i);
    }
}

void metrics_fini(struct metrics *metrics)
{
    for (struct metric *it = metrics->items; it < metrics->items + metrics->count; it++) {
        free(it->name);
        free(it->remark);
        for (int extent = OF_TOTAL; extent <= OF_SELF; extent++) {
            free(it->keys[extent]);
            free(it->titles[extent]);
        }
    }
    VEC_EACH(ratio, &metrics->ratios) {
        free(ratio->key);
        free(ratio->title);
    }
    vec_fini(&metrics->ratios);
}

struct error *metrics_advise(const struct metrics *metrics, const char *name, struct error *error)
{
    const char *setting = trace_counter_setting(metrics->trace, name);
    if (!setting)
        return error_append(error, metrics->count ? "" : "; for a counter, record with {counters}");
    AUTO_FREE char *advice = string_format("; record with %s to have it", setting);
    return error_append(error, advice);
}

struct error *weight_parse(const struct metrics *metrics, const char *text, struct weight *weight)
{
    enum { SELF, CALLS, OFF_CPU, FIRST_METRIC };
    const char *names[FIRST_METRIC + LIMIT_COUNTERS + 1] = {
        "self", "calls", trace_has(metrics->trace, HAS_STATES) ? "off-cpu" : ""};
    for (size_t i = 0; i < metrics->count; i++)
        names[FIRST_METRIC + i] = metrics->items[i].name;
    const struct trace *trace = metrics->trace;
    int index = trace_has(trace, HAS_TIMES) ? SELF : metrics->count ? FIRST_METRIC : CALLS;
    struct error *error = text ? parse_choice(text, names, &index) : NULL;
    if (text && error)
        return error_within(metrics_advise(metrics, text, error), "{weight}");
    if (index == SELF)
        TRY(error_within(trace_require(trace, HAS_TIMES), "{weight}"));
    *weight = (struct weight){.is_calls = index == CALLS};
    if (index == OFF_CPU)
        *weight = (struct weight){
            .is_calls = false, .first_metric = metrics->first_state + 1, .metric_count = 2};
    if (index >= FIRST_METRIC)
        *weight = (struct weight){
            .is_calls = false, .first_metric = index - FIRST_METRIC, .metric_count = 1};
    return NULL;
}

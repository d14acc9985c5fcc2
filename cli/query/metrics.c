#include "query/metrics.h"

#include "base/text.h"
#include "base/values.h"

static struct metric describe(const struct counter_record *counter, enum counter_unit unit,
                              bool is_state, const char *suffix)
{
    static const char *const state_titles[] = {"Running", "Blocked", "Pre-empted"};
    static const char *const state_labels[] = {"running", "blocked", "pre-empted"};
    char *name = text_into_printable(
        string_format("%s%s", *counter->name ? counter->name : "<unknown>", suffix));
    const char *title = is_state ? state_titles[counter->kind - COUNTER_RUNNING] : name;
    return (struct metric){
        .name = name,
        .label = is_state ? state_labels[counter->kind - COUNTER_RUNNING] : name,
        .remark = text_printable(counter->remark),
        .keys = {string_format(is_state ? "%s_total_ns" : "%s_total", name),
                 string_format(is_state ? "%s_ns" : "%s_self", name)},
        .titles = {string_format("%s total", title), string_format("%s self", title)},
        .unit = unit,
        .is_state = is_state,
    };
}

void metrics_init(struct metrics *metrics, const struct trace *trace, const function_vec *functions,
                  enum metric_choice choice)
{
    size_t count = trace->counter_count;
    size_t own_count = count;
    while (own_count && trace->counters[own_count - 1].kind == COUNTER_CORRECTION)
        own_count--;
    count = choice == METRICS_WITH_CORRECTIONS ? count : own_count;
    while (choice == METRICS_OF_CALLS && count && trace->counters[count - 1].kind >= COUNTER_PEAK)
        own_count = --count;
    *metrics = (struct metrics){.trace = trace,
                                .functions = functions,
                                .count = count,
                                .first_state = MIN(trace->first_state, count),
                                .ratios = ratios_find(trace->counters, own_count)};
    for (size_t i = 0; i < count; i++) {
        const struct counter_record *counter = &trace->counters[i];
        bool corrects = i >= own_count && counter->corrects - 1 < own_count;
        metrics->items[i] = describe(counter, trace->units[i], i - metrics->first_state < 3,
                                     corrects ? "_raw" : "");
        metrics->items[i].corrects = corrects ? counter->corrects : 0;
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
    ratios_fini(&metrics->ratios);
}

struct error *metrics_advise(const struct metrics *metrics, const char *name, struct error *error)
{
    const char *setting = trace_counter_setting(metrics->trace, name);
    if (!setting && (strcmp(name, "peak") == 0 || strcmp(name, "live") == 0)) {
        error_free(error);
        return error_new("'%s' is known by path, not for single calls; use report, graph or flame, "
                         "without {min_time} or {conditions}",
                         name);
    }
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

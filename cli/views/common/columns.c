#include "views/common/columns.h"

#include "analysis/overhead.h"
#include "base/text.h"
#include "views/common/counts.h"
#include "views/common/modes.h"

// Defines a column's getter as one expression of the subject `it`.
#define GETTER(name, expression)                                                                   \
    static struct value get_##name(const struct subject *it,                                       \
                                   __attribute__((unused)) const struct column *column)            \
    {                                                                                              \
        return expression;                                                                         \
    }

static const struct name *name_of(const struct subject *it)
{
    return &it->query->names[it->function];
}

static const struct function_record *function_of(const struct subject *it)
{
    return &it->query->functions.items[it->function];
}

static const struct thread_record *thread_of(const struct subject *it)
{
    return query_thread(it->query, it->thread);
}

uint64_t subject_tracer_ns(const struct subject *it)
{
    return overhead_in_self_ns(it->query->trace, it->totals->calls, it->totals->calls_made,
                               it->totals->self_ns);
}

// Hooks always add as many of these, so their correction is no estimate.
static bool is_exact(const char *role)
{
    return text_prefix_size(role, (const char *const[]){"instructions", "branches", NULL});
}

bool subject_is_mostly_correction(const struct subject *it)
{
    const struct metrics *metrics = &it->query->metrics;
    for (size_t i = 0; i < metrics->count; i++) {
        size_t corrected = metrics->items[i].corrects;
        uint64_t correction = corrected ? totals_count(it->totals, metrics, i, OF_SELF) : 0;
        if (correction && correction != COUNT_UNKNOWN &&
            !is_exact(metrics->trace->counters[corrected - 1].role) &&
            correction > totals_count(it->totals, metrics, corrected - 1, OF_SELF))
            return true;
    }
    return false;
}

static struct value if_timed(const struct subject *it, struct value value)
{
    return unless_untimed(it->totals->untimed, value);
}

static struct value if_cost_known(const struct subject *it, struct value value)
{
    return it->query->trace->run.call_cost_ps && trace_has(it->query->trace, HAS_PATHS)
               ? if_timed(it, value)
               : value_none("unknown");
}

static struct value error_of(const struct subject *it, uint64_t ns)
{
    return if_timed(it, value_time(sampling_error_ns(sampling_period_ns(it->query->trace), ns)));
}

// A function may show only as a forked child's copy of a call.
static struct value if_measured(const struct subject *it, uint64_t ns)
{
    return it->histograms->total.count ? if_timed(it, duration_value(it->query->trace, ns))
                                       : value_none("-");
}

static struct value mean_of(const struct subject *it, const struct histogram *histogram)
{
    uint64_t mean_ns = histogram_mean_ns(histogram);
    return it->histograms->total.count
               ? if_timed(it, mean_value(it->query->trace, mean_ns, histogram->sum_ns))
               : value_none("-");
}

GETTER(total, if_timed(it, time_value(it->query->trace, it->totals->total_ns)))
GETTER(self, if_timed(it, time_value(it->query->trace, it->totals->self_ns)))
GETTER(total_error, error_of(it, it->totals->total_ns))
GETTER(self_error, error_of(it, it->totals->self_ns))
GETTER(samples,
       value_number((2 * it->totals->self_ns / sampling_period_ns(it->query->trace) + 1) / 2))
GETTER(counted, value_number(it->totals->untimed ? it->totals->calls : it->totals->counted_calls))
GETTER(calls, calls_value(it->query, it->function, it->totals->calls))
GETTER(total_share, if_timed(it, time_share_value(it->query->trace, it->totals->total_ns,
                                                  it->profile->all.total_ns)))
GETTER(self_share, if_timed(it, time_share_value(it->query->trace, it->totals->self_ns,
                                                 it->profile->all.total_ns)))
GETTER(calls_share, value_share(it->totals->calls, it->profile->all.calls))
GETTER(mean, mean_of(it, &it->histograms->total))
GETTER(min, if_measured(it, it->histograms->total.min_ns))
GETTER(max, if_measured(it, it->histograms->total.max_ns))
GETTER(p50, if_measured(it, histogram_percentile_ns(&it->histograms->total, 50)))
GETTER(p90, if_measured(it, histogram_percentile_ns(&it->histograms->total, 90)))
GETTER(p99, if_measured(it, histogram_percentile_ns(&it->histograms->total, 99)))
GETTER(deviation, if_measured(it, histogram_deviation_ns(&it->histograms->total)))
GETTER(tracer, if_cost_known(it, value_time(subject_tracer_ns(it))))
GETTER(tracer_share, if_cost_known(it, value_share(subject_tracer_ns(it), it->totals->self_ns)))
GETTER(symbol, value_text(name_of(it)->symbol))
GETTER(self_mean, mean_of(it, &it->histograms->self))
GETTER(self_min, if_measured(it, it->histograms->self.min_ns))
GETTER(self_max, if_measured(it, it->histograms->self.max_ns))
GETTER(function, value_text(name_of(it)->function))
GETTER(label, value_text(name_of(it)->label))
GETTER(module, value_text(name_of(it)->module))
GETTER(file, value_text(*name_of(it)->file ? name_of(it)->file : "<unknown>"))
GETTER(group, value_text(it->group))
GETTER(source, value_text(name_of(it)->source))
GETTER(size, value_number(function_of(it)->size_bytes))
GETTER(address, value_address(function_of(it)->address))
GETTER(tid, value_number(thread_of(it)->tid))
GETTER(pid, value_number(it->query->trace->processes.items[thread_of(it)->process].pid))
GETTER(task, value_text(it->thread_name))

GETTER(life, column->index == LIFE_READY && !it->life->has_states
                 ? value_none("unknown")
                 : value_time(it->life->ns[column->index]))

static struct value get_count(const struct subject *it, const struct column *column)
{
    const struct metrics *metrics = &it->query->metrics;
    size_t index = column->index % metrics->count;
    enum extent_kind extent = column->index / metrics->count;
    uint64_t count = totals_count(it->totals, metrics, index, extent);
    size_t corrected = metrics->items[index].corrects;
    if (corrected) // With its counter, it makes the raw count.
        counts_add(&count, &(uint64_t){totals_count(it->totals, metrics, corrected - 1, extent)},
                   1);
    return count_value(&metrics->items[index], count);
}

GETTER(ratio, ratio_value(&it->query->metrics.ratios.items[column->index],
                          it->totals->counts + it->query->metrics.count))

enum {
    FOR_CODE =
        FOR_FUNCTIONS | FOR_MODULES | FOR_FILES | FOR_CLASSES | FOR_NAMESPACES | FOR_TEMPLATES,
    FOR_ALL = FOR_CODE | FOR_THREADS
};

static const struct column fixed_columns[] = {
    {"total", NULL, {"total_ns", "Total time"}, FOR_ALL, false, get_total, 0},
    {"self", NULL, {"self_ns", "Self time"}, FOR_ALL, false, get_self, 0},
    {"calls", "call", {"calls", "Calls"}, FOR_ALL, false, get_calls, 0},
    {"total-error", NULL, {"total_error_ns", "Total error"}, FOR_ALL, false, get_total_error, 0},
    {"error", "self-error", {"self_error_ns", "Self error"}, FOR_ALL, false, get_self_error, 0},
    {"samples", NULL, {"samples", "Samples"}, FOR_ALL, false, get_samples, 0},
    {"untimed", NULL, {"untimed_calls", "Untimed"}, FOR_ALL, false, get_counted, 0},
    {"total%", "total-percent", {"total_percent", "Total %"}, FOR_ALL, false, get_total_share, 0},
    {"self%", "self-percent", {"self_percent", "Self %"}, FOR_ALL, false, get_self_share, 0},
    {"calls%", "calls-percent", {"calls_percent", "Calls %"}, FOR_ALL, false, get_calls_share, 0},
    {"avg", "total-avg", {"avg_ns", "Avg"}, FOR_CODE, true, get_mean, 0},
    {"min", "total-min", {"min_ns", "Min"}, FOR_CODE, true, get_min, 0},
    {"max", "total-max", {"max_ns", "Max"}, FOR_CODE, true, get_max, 0},
    {"p50", "median", {"p50_ns", "p50"}, FOR_CODE, true, get_p50, 0},
    {"p90", NULL, {"p90_ns", "p90"}, FOR_CODE, true, get_p90, 0},
    {"p99", NULL, {"p99_ns", "p99"}, FOR_CODE, true, get_p99, 0},
    {"stddev", "total-stdv", {"stddev_ns", "Std dev"}, FOR_CODE, true, get_deviation, 0},
    {"self-avg", NULL, {"self_avg_ns", "Self avg"}, FOR_CODE, true, get_self_mean, 0},
    {"self-min", NULL, {"self_min_ns", "Self min"}, FOR_CODE, true, get_self_min, 0},
    {"self-max", NULL, {"self_max_ns", "Self max"}, FOR_CODE, true, get_self_max, 0},
    {"tracer", NULL, {"tracer_ns", "Tracer"}, FOR_ALL, false, get_tracer, 0},
    {"tracer%", NULL, {"tracer_percent", "Tracer %"}, FOR_ALL, false, get_tracer_share, 0},
    {"size", NULL, {"size_bytes", "Size"}, FOR_FUNCTIONS, false, get_size, 0},
    {"addr", NULL, {"address", "Address"}, FOR_FUNCTIONS, false, get_address, 0},
    {"module", NULL, {"module", "Module"}, FOR_FUNCTIONS | FOR_MODULES, false, get_module, 0},
    {"file", NULL, {"file", "File"}, FOR_FILES, false, get_file, 0},
    {"class", NULL, {"class", "Class"}, FOR_CLASSES, false, get_group, 0},
    {"namespace", NULL, {"namespace", "Namespace"}, FOR_NAMESPACES, false, get_group, 0},
    {"template", NULL, {"template", "Template"}, FOR_TEMPLATES, false, get_group, 0},
    {"source", "srcline", {"source", "Source"}, FOR_FUNCTIONS, false, get_source, 0},
    {"symbol", NULL, {"symbol", "Symbol"}, FOR_FUNCTIONS, false, get_symbol, 0},
    {"function", "func", {"function", "Name"}, FOR_FUNCTIONS, false, get_function, 0},
    {"label", NULL, {"label", "Function"}, FOR_FUNCTIONS, false, get_label, 0},
    {"life", NULL, {"life_ns", "Life"}, FOR_THREADS, false, get_life, LIFE_WHOLE},
    {"running", NULL, {"running_ns", "Running"}, FOR_THREADS, false, get_life, LIFE_RUNNING},
    {"ready", NULL, {"ready_ns", "Ready"}, FOR_THREADS, false, get_life, LIFE_READY},
    {"lock", NULL, {"lock_ns", "Lock"}, FOR_THREADS, false, get_life, LIFE_LOCK},
    {"io", NULL, {"io_ns", "I/O"}, FOR_THREADS, false, get_life, LIFE_IO},
    {"sleep", NULL, {"sleep_ns", "Sleep"}, FOR_THREADS, false, get_life, LIFE_SLEEP},
    {"other", NULL, {"other_ns", "Other"}, FOR_THREADS, false, get_life, LIFE_OTHER},
    {"tid", NULL, {"tid", "TID"}, FOR_THREADS, false, get_tid, 0},
    {"pid", NULL, {"pid", "PID"}, FOR_THREADS, false, get_pid, 0},
    {"task", "name", {"task", "Task name"}, FOR_THREADS, false, get_task, 0},
};

static bool is_offered(const struct column *column, const struct trace *trace)
{
    if (column->get == get_total_error || column->get == get_self_error)
        return sampling_period_ns(trace);
    if (column->get == get_samples)
        return sampling_period_ns(trace) && trace_has(trace, HAS_SAMPLES);
    if (column->get == get_life)
        return trace_has(trace, HAS_WAITS);
    if (column->get == get_counted)
        return trace_has(trace, HAS_BRIEF_COUNTS);
    return trace_has(trace, HAS_DURATIONS) ||
           !(column->needs_histograms || column->get == get_tracer ||
             column->get == get_tracer_share);
}

void column_set_init(struct column_set *set, const struct metrics *metrics, unsigned report)
{
    *set = (struct column_set){.metrics = metrics, .report = report};
    for (size_t i = 0; i < COUNT_OF(fixed_columns); i++)
        if (fixed_columns[i].reports & report && is_offered(&fixed_columns[i], metrics->trace))
            VEC_PUSH(&set->all, fixed_columns[i]);
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *it = &metrics->items[i];
        for (int extent = OF_SELF; extent >= OF_TOTAL; extent--)
            VEC_PUSH(&set->all, {.name = it->name,
                                 .alias = NULL,
                                 .heading = {it->keys[extent], it->titles[extent]},
                                 .reports = FOR_ALL,
                                 .needs_histograms = false,
                                 .get = get_count,
                                 .index = extent * metrics->count + i});
    }
    VEC_EACH(ratio, &metrics->ratios)
        VEC_PUSH(&set->all, {.name = ratio->key,
                             .alias = NULL,
                             .heading = {ratio->key, ratio->title},
                             .reports = FOR_ALL,
                             .needs_histograms = false,
                             .get = get_ratio,
                             .index = ratio - metrics->ratios.items});
}

void column_set_fini(struct column_set *set)
{
    vec_fini(&set->all);
}

static void add_once(column_vec *columns, const struct column *column)
{
    VEC_EACH(present, columns)
        if (*present == column)
            return;
    VEC_PUSH(columns, column);
}

static bool is_called(const struct column *column, const char *name)
{
    if (strcmp(name, "all") == 0)
        return column->get != get_function && column->get != get_label &&
               column->get != get_symbol && column->get != get_address;
    if (strcmp(name, "percent") == 0)
        return column->get == get_total_share || column->get == get_self_share;
    AUTO_FREE char *hyphened = string_copy(name); // uftrace takes self_max too.
    if (strchr(hyphened, '_'))
        *strchr(hyphened, '_') = '-';
    return strcmp(name, column->name) == 0 || strcmp(name, column->heading.key) == 0 ||
           strcmp(hyphened, column->name) == 0 ||
           (column->alias && strcmp(hyphened, column->alias) == 0);
}

static struct error *add_named(column_vec *columns, const char *name, const struct column_set *set)
{
    AUTO(vec_fini) VEC(const char *) choices = {0};
    bool found = strcmp(name, "none") == 0;
    VEC_EACH(column, &set->all) {
        VEC_PUSH(&choices, column->get == get_count ? column->heading.key : column->name);
        if (is_called(column,
                      set->report == FOR_THREADS && strcmp(name, "func") == 0 ? "calls" : name)) {
            add_once(columns, column);
            found = true;
        }
    }
    VEC_PUSH(&choices, "percent");
    VEC_PUSH(&choices, "all");
    VEC_PUSH(&choices, NULL);
    struct error *error = found ? NULL : parse_choice(name, choices.items, &(int){0});
    if (!error || error->kind == ERROR_MISTYPED)
        return error;
    if (!trace_has(set->metrics->trace, HAS_DURATIONS))
        return error_append(error, "; others need a recording of single calls");
    return metrics_advise(set->metrics, name, error);
}

struct error *columns_add(column_vec *columns, const string_vec *names,
                          const struct column_set *set)
{
    VEC_EACH(name, names)
        TRY(add_named(columns, *name + (**name == '+'), set));
    return NULL;
}

void columns_add_known(column_vec *columns, const char *names, const struct column_set *set)
{
    AUTO(strings_fini) string_vec list = strings_split(names, ",");
    VEC_EACH(name, &list)
        error_free(add_named(columns, *name, set));
}

void columns_add_usual(column_vec *columns, const char *names, const struct column_set *set)
{
    const struct trace *trace = set->metrics->trace;
    AUTO(vec_fini) column_vec all = {0};
    columns_add_known(&all, names, set);
    VEC_EACH(it, &all) {
        bool is_time =
            (*it)->get == get_total || (*it)->get == get_self || (*it)->get == get_self_share;
        if (is_time ? trace_has(trace, HAS_TIMES)
                    : (*it)->get != get_calls || trace_has(trace, HAS_CALL_COUNTS))
            add_once(columns, *it);
        if ((*it)->get == get_self && sampling_period_ns(trace))
            columns_add_known(columns, "error,self%", set);
    }
    if (!trace_has(trace, HAS_TIMES) && !trace_has(trace, HAS_SAMPLES))
        columns_add_known(columns, "calls%", set);
}

const struct column *columns_usual_order(const struct column_set *set)
{
    AUTO(vec_fini) column_vec found = {0};
    const struct metrics *metrics = set->metrics;
    columns_add_known(&found, trace_has(metrics->trace, HAS_TIMES) ? "total" : "calls", set);
    VEC_EACH(column, &set->all)
        if (!trace_has(metrics->trace, HAS_TIMES) && column->get == get_count && !column->index)
            return column;
    return found.count ? *found.items : NULL;
}

// A thread's self counts are its totals, and people want to know where the waiting itself is.
void columns_add_metrics(column_vec *columns, const struct column_set *set, bool all)
{
    size_t width = set->metrics->count;
    VEC_EACH(column, &set->all) {
        if (column->get != get_count && column->get != get_ratio)
            continue;
        bool is_total = column->get == get_count && column->index < width;
        if (!all && column->get == get_count && set->metrics->items[column->index % width].is_quiet)
            continue;
        if (!all && set->report == FOR_THREADS && trace_has(set->metrics->trace, HAS_WAITS) &&
            column->get == get_count && set->metrics->items[column->index % width].is_state)
            continue; // Its life says the same, and more.
        if (all || !is_total ||
            (set->report != FOR_THREADS && !set->metrics->items[column->index].is_state))
            add_once(columns, column);
    }
}

bool columns_need_histograms(const column_vec *columns)
{
    VEC_EACH(column, columns)
        if ((*column)->needs_histograms)
            return true;
    return false;
}

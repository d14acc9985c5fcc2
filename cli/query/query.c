#include "query/query.h"

#include <inttypes.h>

#include "base/host.h"
#include "base/text.h"
#include "filter/pattern.h"
#include "query/trigger_times.h"

static uint64_t resolve(const struct trace *trace, struct moment moment, uint64_t if_open)
{
    if (moment.kind == MOMENT_ELAPSED)
        return trace->first_ns + MIN(moment.ns, UINT64_MAX - trace->first_ns);
    return moment.kind == MOMENT_OPEN ? if_open : moment.ns;
}

static struct error *choose_functions(struct query *query, const struct filter_options *options)
{
    const struct trace *trace = query->trace;
    TRY(filter_rules_init(&query->rules, options));
    if (query->rules.triggers.any.has_snapshot ||
        query->rules.triggers.any.action & ACTION_ENTRY_ONLY)
        return error_new(
            "{triggers}: snapshot and entry_only act while the program runs; give them to record");
    query->rules.counter_count = query->metrics.count;
    query->rules.first_state = query->metrics.first_state;
    query->rules.parameters = &query->parameters;
    for (size_t id = 1; id < query->functions.count; id++) {
        const struct function_record *function = &query->functions.items[id];
        filter_rules_add(&query->rules, function, trace->modules.items[function->module].path);
    }
    if (!options->are_applied)
        filter_rules_warnings(&query->rules, &query->warnings);
    return NULL;
}

struct error *query_require_argument(const struct query *query, const bool *chosen,
                                     const char *pattern, const char *name)
{
    bool is_result = path_after(name + strspn(name, "*"), "retval") || strcmp(name, "errno") == 0;
    AUTO(strings_fini) string_vec others = {0};
    bool was_wanted = false;
    for (size_t id = 0; id < query->functions.count; id++) {
        was_wanted |= chosen[id] && query->functions.items[id].wants_arguments;
        const parameter_vec *parameters = parameters_of(&query->parameters, chosen[id] ? id : 0);
        if (parameters_find(parameters, name))
            return NULL;
        for (size_t i = others.count ? parameters->count : 0; i < parameters->count; i++) {
            const struct parameter_record *it = &parameters->items[i];
            if (!it->is_result != is_result && (*it->name || *it->alias))
                VEC_PUSH(&others, string_copy(*it->name ? it->name : it->alias));
        }
    }
    AUTO_FREE char *list = strings_join(&others, ", ");
    if (others.count)
        return error_new("'%s' is not among the %s in the trace, which are %s", name,
                         is_result ? "results" : "arguments", list);
    if (is_result)
        return error_new("the trace has no results of '%s'; record it with {results} '%s'", pattern,
                         pattern);
    if (was_wanted)
        return error_new(
            "no arguments of '%s' could be recorded: it takes none, or 'ftrace-c info' says why",
            pattern);
    return error_new("the trace has no arguments of '%s'; record it with {arguments} '%s@%s'",
                     pattern, pattern, name);
}

static struct error *check_conditions(const struct query *query)
{
    if (!query->rules.triggers.any.conditions)
        return NULL;
    VEC_EACH(condition, &query->rules.triggers.conditions) {
        AUTO_FREE bool *chosen = NULL;
        TRY(query_find(query, condition->function, &chosen));
        TRY(query_require_argument(query, chosen, condition->function, condition->parameter));
    }
    return NULL;
}

static bool has_toggles(const struct query *query)
{
    return query->options->starts_off || query->rules.triggers.any.toggle;
}

static struct error *find_toggles(struct query *query)
{
    if (!has_toggles(query))
        return NULL;
    TRY(error_within(trace_require(query->trace, HAS_TIMELINE), "turning tracing on and off"));
    toggles_add(&query->toggles, query->options->starts_off ? TOGGLE_OFF : TOGGLE_NONE, 0);
    trigger_times_find(query->trace, &query->rules, &query->toggles);
    if (query->options->starts_off && query->toggles.times_ns.count == 1)
        query_warn(query, "tracing is never turned on; add {triggers} FUNC@trace_on");
    if (query->trace->counted_calls)
        query_warn(query, "calls that were only counted have no time, so turning tracing off does "
                          "not leave them out");
    return NULL;
}

static bool needs_single_calls(const struct query *query)
{
    return query_has_range(query) || has_toggles(query) || query->rules.min_time_ns ||
           query->rules.triggers.any.has_time || query_goes_by_values(query);
}

static struct error *check_summary(struct query *query)
{
    const struct trace *trace = query->trace;
    if (!trace_has(trace, HAS_ONE_RUN) && (query_has_range(query) || query_goes_by_values(query)))
        return error_new("{range}, {conditions} and {by_arg} take one trace at a time");
    if (trace_has(trace, HAS_SUMMARY_TREE) && query->rules.has_goals)
        query_warn(
            query,
            "in a summary, a path that leads to a function of {goals} keeps all of its calls");
    if (!trace_has(trace, HAS_SUMMARY_TREE) || !needs_single_calls(query))
        return NULL;
    if (!trace_has(trace, HAS_SINGLE_CALLS))
        return error_new("{range}, {min_time}, {conditions} and {by_arg} need single calls, and "
                         "'%s' is a summary; give {min_time} and {conditions} to record",
                         trace->path);
    query_warn(query, "these filters need single calls, so the part that is a summary is left out");
    return NULL;
}

static struct error *check_counted_calls(struct query *query)
{
    const struct trace *trace = query->trace;
    const struct filter_options *filter = &query->options->filter;
    bool goes_by_length = query->rules.min_time_ns || query->rules.triggers.any.has_time;
    if (!trace_has(trace, HAS_DURATIONS) && !trace_has(trace, HAS_SAMPLES) &&
        (goes_by_length || query_has_range(query)))
        return error_new("{range} and {min_time} need times, and '%s' has only counts; record it "
                         "without {count}",
                         trace->path);
    if (!trace_has(trace, HAS_DURATIONS) && goes_by_length)
        return error_new("{min_time} needs single calls, and '%s' has samples; record plainly or "
                         "with {adaptive}",
                         trace->path);
    if (!trace->counted_arcs.count)
        return NULL;
    if (query->rules.min_time_ns)
        query_warn(query,
                   "calls that were only counted have no time, so {min_time} leaves them out");
    else if (query_has_range(query) || goes_by_length || query->rules.has_goals ||
             filter->include.count || filter->exclude.count || filter->max_depth)
        query_warn(query, "calls that were only counted have no path or time, so an arc that the "
                          "filters reach keeps all of its calls");
    if (query->rules.has_goals && trace_has(trace, HAS_DURATIONS))
        query_warn(query,
                   "{goals} cannot tell which timed calls led to calls that were only counted, and "
                   "leaves those out; use 'graph FUNCTION'");
    return NULL;
}

static void check_length(struct query *query, const char *setting, uint64_t limit_ns)
{
    uint64_t tick_ns = trace_tick_ns(query->trace);
    AUTO_FREE char *name = message_words(setting);
    if (limit_ns && limit_ns < SAFE_TICKS * tick_ns)
        query_warn(query,
                   "the clock ticks every %s, so %s keeps or drops by chance a call within that "
                   "of its limit, %s; use %s or more",
                   text_duration(tick_ns).text, name, text_duration(limit_ns).text,
                   text_duration(SAFE_TICKS * tick_ns).text);
}

static void check_lengths(struct query *query)
{
    check_length(query, "{min_time}", query->rules.min_time_ns);
    VEC_EACH(rule, &query->rules.triggers.rules)
        check_length(query, "{triggers}", rule->trigger.min_time_ns);
}

static void add_range(struct query *query, uint32_t id)
{
    const struct trace_thread *thread = &query->trace->threads.items[id];
    struct chunk_range range = {
        .thread = id, .first = 0, .end = thread->chunks.count, .is_summary = false};
    bool is_open = range.end && VEC_LAST(&thread->chunks).info.end_depth &&
                   trace_part_of(query->trace, thread).open_until_ns >= query->from_ns;
    if (thread->summary_tree.count && !needs_single_calls(query))
        VEC_PUSH(&query->summary_ranges,
                 {.thread = id, .first = 0, .end = thread->summary_tree.count, .is_summary = true});
    // A live trace is read again and again, and cannot afford it for a fork.
    bool needs_start = query_goes_by_values(query) ||
                       (forks_needs_start(&query->forks, id) && !query->trace->is_live);
    while (range.first + is_open < range.end && !needs_start &&
           thread->chunks.items[range.first].info.end_ns < query->from_ns)
        range.first++;
    while (range.first < range.end &&
           thread->chunks.items[range.end - 1].info.start_ns > query->to_ns)
        range.end--;
    if (range.first < range.end && query->from_ns <= query->to_ns)
        VEC_PUSH(&query->ranges, range);
}

// A shell's word for the program, perhaps in quotes, begins the command.
static char *program_of(const struct process_record *process)
{
    bool is_quoted = *process->command == '\'';
    AUTO_FREE char *path = string_slice(
        process->command + is_quoted, strcspn(process->command + is_quoted, is_quoted ? "'" : " "));
    return string_copy(path_base(path));
}

// Leaves those threads chosen that any of the texts names. Each is an id, or else a pattern.
static struct error *narrow_threads(struct query *query, const string_vec *texts, bool by_process)
{
    const struct trace *trace = query->trace;
    AUTO_FREE bool *named = NEW_ARRAY(bool, trace->threads.count);
    AUTO_FREE char *setting = message_words(by_process ? "{processes}" : "{tids}");
    VEC_EACH(text, texts) {
        uint64_t number = 0;
        AUTO(pattern_fini) struct pattern pattern = {0};
        TRY(error_within(strspn(*text, "0123456789") == strlen(*text)
                             ? parse_positive(*text, &number)
                             : pattern_init(&pattern, *text, query->filter.match, ".+"),
                         "%s", setting));
        bool found = false;
        for (size_t id = 0; id < trace->threads.count; id++) {
            const struct thread_record *thread = query_thread(query, id);
            const struct process_record *process = &trace->processes.items[thread->process];
            AUTO_FREE char *name = by_process ? program_of(process) : string_copy(thread->name);
            if (number ? (by_process ? process->pid : thread->tid) == number
                       : pattern_matches(&pattern, name))
                found = named[id] = true;
        }
        if (!found)
            query_warn(query, "%s %s matches no %s; 'ftrace-c info' lists them", setting, *text,
                       by_process ? "process" : "thread");
    }
    for (size_t id = 0; texts->count && id < trace->threads.count; id++)
        query->threads[id] &= named[id];
    return NULL;
}

static struct error *choose_threads(struct query *query)
{
    size_t count = query->trace->threads.count;
    query->threads = memset(NEW_ARRAY(bool, count), true, count);
    TRY(narrow_threads(query, &query->options->tids, false));
    TRY(narrow_threads(query, &query->options->processes, true));
    for (size_t id = 0; id < count; id++)
        if (query->threads[id])
            add_range(query, id);
    return NULL;
}

static string_vec list_modules(const void *trace)
{
    string_vec paths = {0};
    VEC_EACH(module, &((const struct trace *)trace)->modules)
        VEC_PUSH(&paths, string_copy(module->path));
    return paths;
}

static string_vec list_symbols(const void *trace)
{
    string_vec symbols = {0};
    VEC_EACH(function, &((const struct trace *)trace)->functions)
        VEC_PUSH(&symbols, function->symbol);
    return symbols;
}

// Whether a call's length or its values may decide its fate. It needs no rules yet.
static bool goes_by_calls(const struct query_options *options)
{
    bool has_time = options->filter.min_time_ns || options->starts_off;
    VEC_EACH(trigger, &options->filter.triggers)
        has_time |=
            strstr(*trigger, "time=") || strstr(*trigger, "trace_o") || strstr(*trigger, "finish");
    return has_time || options->filter.conditions.count;
}

static void add_heap_paths(struct query *query)
{
    const struct trace *trace = query->trace;
    if (!trace_has(trace, HAS_HEAP_PATHS) || goes_by_calls(query->options))
        return;
    heap_paths_init(&query->heap_paths, trace, query->metrics.count, query->from_ns, query->to_ns);
    for (size_t id = 0; id < trace->threads.count; id++)
        if (query->threads[id] && query->heap_paths.of_threads.items[id].count)
            VEC_PUSH(&query->summary_ranges, {id, 0, 1, .is_summary = true, .is_of_heap = true});
    if (query->options->metrics == METRICS_OF_CALLS)
        return;
    if (!trace->ended && !trace->heap.count)
        query_warn(query, "the heap's peak is written when a process ends, so it is missing here");
    uint64_t end_ns = trace->heap_chunks.count ? VEC_LAST(&trace->heap_chunks).info.end_ns : 0;
    if (trace_has(trace, HAS_SUMMARY_TREE) && query->to_ns > end_ns &&
        query->to_ns < trace->last_ns)
        query_warn(query, "live is as it was at the end of the timeline, not of {range}");
}

static void choose_callsites(struct query *query)
{
    struct trace *trace = query->trace;
    trace_show_callsites(trace, query->filter.callsites);
    if (query->filter.callsites && !query->filter.are_applied &&
        !trace_has(trace, HAS_CALLING_LINES))
        query_warn(query, "the trace has no call sites; give {callsites} to record too");
    for (size_t id = 0; id < trace->functions.count; id++) {
        uint32_t original = trace->functions.items[id].original;
        if (original && parameters_of(&trace->parameters, original)->count)
            *VEC_AT(&query->parameters, id) = trace->parameters.items[original];
    }
}

static void add_forked_functions(struct query *query)
{
    forks_find(&query->forks, query->trace);
    if (query->forks.has_unknown)
        query_warn(query, "in this trace, the total of a call that was open at a fork includes the "
                          "child's time in it");
    VEC_EACH(original, &query->forks.originals) {
        parameter_vec parameters = *parameters_of(&query->parameters, *original);
        if (parameters.count)
            *VEC_AT(&query->parameters, query->functions.count) = parameters;
        VEC_PUSH(&query->functions, query->trace->functions.items[*original]);
    }
}

struct error *query_new(struct trace *trace, const struct query_options *options,
                        struct query **out)
{
    AUTO(query_drop) struct query *query = NEW(struct query);
    query->trace = trace;
    query->options = options;
    query->filter = options->filter;
    query->filter.catalog = (struct catalog){.symbols = list_symbols,
                                             .modules = list_modules,
                                             .is_inlined = host.is_inlined,
                                             .context = trace};
    query->filter.no_events = options->no_events;
    VEC_COPY(&query->functions, &trace->functions);
    VEC_COPY(&query->parameters, &trace->parameters);
    choose_callsites(query);
    if (!options->joins_forks)
        add_forked_functions(query);
    metrics_init(&query->metrics, trace, &query->functions,
                 goes_by_calls(options) && trace_has(trace, HAS_HEAP_PATHS) ? METRICS_OF_CALLS
                                                                            : options->metrics);
    query->found = zeroed(1, sizeof *query->found);
    query->from_ns = resolve(trace, options->range[0], 0);
    query->to_ns = resolve(trace, options->range[1], UINT64_MAX);
    for (size_t i = 0; i < query->metrics.count; i++) // What is live at the very end has leaked.
        query->metrics.items[i].is_quiet =
            query->metrics.items[i].corrects ||
            (trace->counters[i].kind == COUNTER_LIVE && query->to_ns == UINT64_MAX);
    if ((trace->call_count || trace->sampling.samples) &&
        (query->from_ns > trace->last_ns || query->to_ns < trace->first_ns))
        query_warn(query,
                   "{range} lies outside the trace, which lasts %s; a time without a unit "
                   "is a timestamp",
                   text_duration(trace->last_ns - trace->first_ns).text);
    bool is_cut = query->from_ns > trace->first_ns || query->to_ns < trace->last_ns;
    if (is_cut && trace_has(trace, HAS_DURATIONS) && query->metrics.first_state &&
        !options->no_outer)
        query_warn(query,
                   "counters are read only at calls and returns, so where {range} cuts a call, its "
                   "counts are those from the next of them on, and up to the next");
    TRY(choose_functions(query, &query->filter));
    query->wait_paths = wait_paths_new(trace, &query->rules);
    TRY(find_toggles(query));
    TRY(check_summary(query));
    TRY(choose_threads(query));
    add_heap_paths(query);
    TRY(check_counted_calls(query));
    check_lengths(query);
    query->names = NEW_ARRAY(struct name, query->functions.count);
    names_init(query->names, trace, options->filter.demangle);
    for (size_t i = 0; i < query->forks.originals.count; i++)
        name_init_variant(&query->names[trace->functions.count + i],
                          &query->names[query->forks.originals.items[i]], "forked");
    TRY(error_within(check_conditions(query), "{conditions}"));
    *out = TAKE(query);
    return NULL;
}

void query_free(struct query *query)
{
    names_free(query->names, query->functions.count);
    metrics_fini(&query->metrics);
    vec_fini(&query->functions);
    vec_fini(&query->parameters);
    filter_rules_fini(&query->rules);
    forks_fini(&query->forks);
    by_arg_fini(&query->by_arg);
    outcomes_fini(&query->outcomes);
    heap_paths_fini(&query->heap_paths);
    vec_fini(&query->toggles.times_ns);
    free(query->threads);
    free(query->wait_paths);
    vec_fini(&query->ranges);
    vec_fini(&query->summary_ranges);
    vec_fini(&query->counted_arcs);
    free(query->counted_calls);
    strings_fini(&query->warnings);
    free((void *)query->found);
    free(query);
}

struct error *query_find(const struct query *query, const char *pattern, bool **chosen)
{
    const struct trace *trace = query->trace;
    AUTO_FREE bool *found = NEW_ARRAY(bool, query->functions.count);
    for (size_t id = 1; id < query->functions.count; id++) {
        const struct name *name = &query->names[id];
        if (((strcmp(name->label, pattern) == 0 &&
              (strcmp(name->text, pattern) != 0 || query->functions.items[id].original)) ||
             (strcmp(name->brief, pattern) == 0 && strstr(pattern, "\u2026")))) {
            for (size_t other = id; other < query->functions.count; other++)
                found[other] = other == id || query->functions.items[other].original == id;
            *chosen = TAKE(found);
            return NULL;
        }
    }
    AUTO(selector_drop) struct selector *selector = NULL;
    TRY(selector_new_for(&query->filter, (char *const *)&pattern, 1, &selector));
    bool any = false;
    for (int round = 0; round < 2 && !any; round++, selector_match_clones(selector)) {
        for (size_t id = 1; id < query->functions.count; id++) {
            const struct function_record *function = &query->functions.items[id];
            any |= found[id] =
                selector_action(selector, function, trace->modules.items[function->module].path);
        }
    }
    TRY(selector_require_match(selector));
    *chosen = TAKE(found);
    return NULL;
}

void query_warn(struct query *query, const char *format, ...)
{
    AUTO_FREE char *text = WORDED(format);
    if (!query->warnings.count || strcmp(VEC_LAST(&query->warnings), text) != 0)
        VEC_PUSH(&query->warnings, TAKE(text));
}

void query_warn_of_unknown_counts(struct query *query, const uint64_t *counts, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (counts[i] == COUNT_UNKNOWN)
            query_warn(query,
                       "some counts are unavailable, and are written as 0; report shows which");
}

string_vec query_warnings(const struct query *query)
{
    string_vec warnings = {0};
    VEC_EACH(warning, &query->warnings)
        VEC_PUSH(&warnings, string_copy(*warning));
    if (!warnings.count && query->rules.active &&
        (query->trace->call_count || query->trace->sampling.samples) && !*query->found)
        strings_add(&warnings, "all calls were filtered out; loosen the filters");
    uint64_t tick_ns = trace_tick_ns(query->trace);
    if (tick_ns && query->shows_single_calls)
        strings_add(&warnings,
                    "the clock ticks every %s: a call under %s has no measured time, a longer one "
                    "is right to within a tick, and threads are in order only from tick to tick",
                    text_duration(tick_ns).text, text_duration(MEASURED_TICKS * tick_ns).text);
    VEC_EACH(sentence, &query->trace->left_out)
        VEC_PUSH(&warnings, string_copy(*sentence));
    trace_warn_of_pauses(query->trace, &warnings);
    return warnings;
}

string_vec query_notes(const struct query *query)
{
    string_vec notes = query_warnings(query);
    trace_losses(query->trace, &notes);
    return notes;
}

char *query_filters_text(const struct query *query)
{
    const char *recorded = query->trace->run.filters;
    const char *own = query->rules.text;
    return text_into_printable(
        string_format("%s%s%s", recorded, *recorded && *own ? " " : "", own));
}

uint64_t query_chunk_count(const struct query *query)
{
    uint64_t count = 0;
    VEC_EACH(range, &query->ranges)
        count += range->end - range->first;
    VEC_EACH(range, &query->summary_ranges)
        count += range->end;
    return count;
}

char *query_thread_label(const struct query *query, uint32_t thread)
{
    AUTO_FREE char *name = text_printable(query_thread(query, thread)->name);
    return string_format("%s (%" PRIu64 ")", name, query_thread(query, thread)->tid);
}

struct error *query_require_timeline(struct query *query)
{
    TRY(trace_require(query->trace, HAS_TIMELINE));
    query->shows_single_calls = true;
    if (query->trace->counted_calls)
        query_warn(query,
                   "%s brief calls were only counted, and are not in the timeline; report has them",
                   text_count(query->trace->counted_calls).text);
    return NULL;
}

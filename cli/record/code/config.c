#include "record/code/config.h"

#include "perf/metric_events.h"
#include "perf/open.h"
#include "perf/switches.h"

// NULL unless a plain --profile could not sample, as the system forbids every perf event.
static char *find_sampling_denial(const struct record_options *options)
{
    bool is_plain = options->profiles && !options->sample_hz && !options->sample_event &&
                    !options->counts && !options->brief_ns && !options->summary &&
                    !options->ring_bytes && !options->limit_bytes && !options->clock.tick_ns;
    AUTO(events_fini) event_spec_vec events = {0};
    AUTO(perf_close_all) id_vec fds = {0};
    AUTO(error_drop) struct error *error = is_plain ? events_parse("cpu-clock", &events) : NULL;
    if (events.count && !error)
        error = perf_try_event(events.items, &(bool){0}, &fds);
    return error ? string_copy(error->message) : NULL;
}

void config_init(struct record_config *config, const struct record_options *asked,
                 const struct filter_options *filters)
{
    struct record_options changed = *asked;
    const struct record_options *options = &changed;
    char *denial = find_sampling_denial(asked);
    if (denial) {
        changed.profiles = false;
        changed.summary = true;
        changed.clock.tick_ns = DEFAULT_TICK_NS;
    }

    // Counting is the least that a hook can do, so sampling implies it.
    bool samples = options->profiles || options->sample_hz || options->sample_event;
    bool counts_only = samples || options->counts;
    *config = (struct record_config){
        .options = *options,
        .filters = *filters,
        .sampling_denial = denial,
        .mode = (samples ? MODE_SAMPLED : 0) | (counts_only ? MODE_COUNTED : 0) |
                (options->brief_ns ? MODE_ADAPTIVE : 0) | (options->summary ? MODE_SUMMARY : 0) |
                (options->ring_bytes ? MODE_RING : 0),
        .needs_hooks =
            !samples || options->counts || options->profiles || options->patches.probes.count,
        .counts_only = counts_only,
        .allows_toggles = !counts_only && !options->brief_ns,
    };
    if (filters->no_libcall) // Here it is no filter: there are none to begin with.
        config->filters.no_libcall = config->options.libcalls = config->options.nested_libcalls =
            false;
    config->changes_code = patch_options_exist(&options->patches) || config->options.libcalls ||
                           config->options.nested_libcalls || options->heap ||
                           options->follows_waits;
    for (int number = 0; number < SIGNAL_LIMIT; number++)
        config->catches_signals |= options->signal_toggles[number];
}

void config_fini(struct record_config *config)
{
    perf_counters_fini(&config->perf_counters);
    free(config->sampling_denial);
    free(config->switches_denial);
    if (config->sched_points)
        sched_points_fini(config->sched_points);
    free(config->sched_points);
}

static struct error *check_mode(const struct record_config *config,
                                const struct filter_rules *rules)
{
    const struct record_options *options = &config->options;
    if (config->counts_only && options->brief_ns)
        return error_new("--adaptive makes a timeline, and --count, --sample and --profile make "
                         "none; choose one");
    if (options->clock.tick_ns && (config->counts_only || options->brief_ns))
        return error_new("%s; leave out --clock=coarse",
                         options->brief_ns ? "--adaptive needs the times of brief calls"
                                           : "this mode reads no clock in calls anyway");
    if (!config->allows_toggles && (rules->active || config->starts_with_toggles))
        return error_new("this mode counts every call; leave out filters and pauses, and give "
                         "filters when reading");
    if (config->counts_only && config->filters.callsites)
        return error_new(
            "this mode keeps its call sites anyway, for 'ftrace-c annotate'; leave out --callsite");
    if (config->counts_only && options->follows_switches && !(config->mode & MODE_SAMPLED))
        return error_new("--sched needs times, and --count takes none; add --sample");
    if (config->counts_only && (options->events.count || options->metrics.count ||
                                options->follows_waits || options->heap || config->has_values))
        return error_new(
            "-e, -M, --waits, --heap and values need timed calls; leave them out, or try "
            "--sample-event EVENT or --adaptive");
    return NULL;
}

// --waits takes what the kernel allows.
static struct error *choose_switches(struct record_config *config)
{
    struct record_options *options = &config->options;
    if (!options->follows_switches && !options->follows_waits)
        return NULL;
    AUTO(error_drop) struct error *error = switches_probe(&config->perf_counters.fds);
    if (error && options->follows_switches)
        return error_within(TAKE(error), "--sched");
    options->follows_switches = !error;
    config->switches_denial = error ? string_copy(error->message) : NULL;
    struct sched_points points;
    if (!error && options->follows_waits && sched_points_init(&points, &config->perf_counters.fds))
        *(config->sched_points = NEW(struct sched_points)) = points;
    return NULL;
}

static struct error *choose_counters(struct record_config *config, const char *program)
{
    const struct record_options *options = &config->options;
    AUTO(strings_fini) string_vec lists = {0};
    VEC_EACH(list, &options->events)
        VEC_PUSH(&lists, string_copy(*list));
    TRY(metric_events_add(&options->metrics, &lists));
    if (options->totals)
        TRY(run_totals_choose(options->totals, &lists));
    const string_vec *events = options->totals ? &options->totals->per_call : &lists;
    if (options->count_in.count && !events->count && !options->heap)
        return error_new("--count-in needs something to count; add -e EVENT");
    TRY(perf_counters_init(&config->perf_counters, events, program));
    config->perf_counters.specs.everywhere = !options->count_in.count;
    return choose_switches(config);
}

static struct error *check_retention(const struct record_config *config, const struct trigger *any)
{
    const struct record_options *options = &config->options;
    bool is_in_memory = options->summary || options->ring_bytes;
    if (options->summary + (options->ring_bytes > 0) + (options->limit_bytes > 0) > 1)
        return error_new("--summary, --ring and --limit each bound the trace; choose one");
    if ((is_in_memory && !config->allows_toggles) || (options->limit_bytes && config->counts_only))
        return error_new("this mode keeps little anyway, and counts over the whole run; leave out "
                         "--summary, --ring and --limit");

    if (options->summary && config->has_values && !any->conditions)
        return error_of_kind(ERROR_NOT_IN_SUMMARY,
                             error_new("--summary keeps no single calls, and so no values; "
                                       "leave out -a, -A and -R"));
    if (!is_in_memory && any->has_snapshot)
        return error_new("a snapshot is of --ring or --summary; add one of them");
    return NULL;
}

struct error *config_check(struct record_config *config, const struct filter_rules *rules,
                           const struct argspecs *argspecs, const char *program)
{
    const struct trigger *any = &rules->triggers.any;
    config->starts_with_toggles =
        any->toggle || config->options.starts_off || config->catches_signals;
    config->has_values = argspecs_exist(argspecs);
    TRY(check_mode(config, rules));
    TRY(choose_counters(config, program));
    TRY(check_retention(config, any));
    config->has_values |=
        config->options.patches.probes.count && !config->counts_only && !config->options.summary;
    return NULL;
}

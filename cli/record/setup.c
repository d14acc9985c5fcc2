#include "record/setup.h"

#include <sys/prctl.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"
#include "console/say.h"
#include "record/counting.h"
#include "record/decode/kernel_wakes.h"
#include "record/shm/cost.h"
#include "record/target/proc.h"
#include "record/target/running.h"
#include "trace/trace.h"

static struct session_settings choose_settings(const struct record_config *config,
                                               const struct filter_rules *rules)
{
    const struct record_options *options = &config->options;
    const struct trigger *any = &rules->triggers.any;
    struct session_settings settings = {
        .keeps_callsites = config->filters.callsites,
        // The runtime knows nothing of these triggers, so the recorder must hear of every call.
        .filtered = rules->looks_at_entry && !trigger_needs_calls(any) && !options->follows_waits &&
                    !options->patches.probes.count,
        .follows_waits = options->follows_waits,
        .rules = rules->scope,
        .libcalls = options->nested_libcalls ? LIBCALLS_ALL : options->libcalls,
        .patches = patch_options_exist(&options->patches),
        .is_coarse = options->clock.tick_ns != 0,
        .may_disable = config->allows_toggles && !any->toggle,
    };
    settings.joins_at_once = settings.libcalls || settings.patches || options->starts_off ||
                             config->catches_signals || options->pids.count ||
                             options->follows_waits;
    memcpy(settings.signal_toggles, options->signal_toggles, sizeof settings.signal_toggles);
    return settings;
}

// Makes what the program reaches the recorder through.
static struct error *open_to_program(struct recorder *recorder)
{
    const struct record_config *config = &recorder->config;
    const struct record_options *options = &config->options;
    struct session_settings settings = choose_settings(config, &recorder->code.map.rules);
    clock_init(&recorder->drain.clock, options->clock.is_monotonic, &settings);
    TRY(listener_open(&recorder->listener));
    TRY(shm_init(&recorder->shm, &settings, &recorder->listener.key));
    if (config->has_values)
        TRY(fetch_lists_init(&recorder->code.fetch_lists, &recorder->code.map));
    recorder->shm.session->is_disabled = options->starts_off && settings.may_disable;
    recorder->shm.session->needs_resync =
        recorder->shm.session->is_disabled || (options->pids.count && !config->counts_only);
    switcher_init(&recorder->code.switcher, &recorder->code.map);
    if (settings.is_coarse) {
        TRY(ticker_start(&recorder->ticker, &recorder->shm, &recorder->drain.clock,
                         options->clock.tick_ns));
        recorder->drain.ticker = &recorder->ticker;
    }
    TRY(poller_start(&recorder->poller, &recorder->shm));
    poller_add(&recorder->poller, recorder->signals.fd, (struct poller_event){POLLER_SIGNALS, 0});
    poller_add(&recorder->poller, recorder->listener.fd, (struct poller_event){POLLER_LISTENER, 0});
    log_at(1, "the runtime is %s, and the clock %s", programs_runtime(&recorder->programs),
           clock_name(&recorder->drain.clock));
    if (recorder->code.map.rules.active)
        log_at(1, "the filters apply in the recorder%s",
               settings.filtered ? ", and in the hooks where they can" : "");
    return NULL;
}

static struct error *start_sampler(struct recorder *recorder)
{
    TRY(sampler_new(&recorder->config.options, &recorder->code, &recorder->store.registry,
                    &recorder->sampler));
    VEC_EACH(ring, sampler_rings(recorder->sampler))
        poller_add(&recorder->poller, ring->fd, (struct poller_event){POLLER_PERF_RING, 0});
    return NULL;
}

static void keep_paths(struct recorder *recorder)
{
    call_paths_init(&recorder->paths, &recorder->code.map);
    recorder->drain.paths = &recorder->paths;
    recorder->drain.heap_log =
        (struct heap_log){&recorder->paths, .until_bytes = recorder->store.summary_from_bytes};
}

static void follow_waits(struct recorder *recorder)
{
    joiner_init(&recorder->joiner, &recorder->paths, &recorder->store.registry,
                &recorder->store.waits, &recorder->state.toggles.times_ns);
    recorder->drain.joiner = &recorder->joiner;
    if (recorder->config.sched_points)
        kallsyms_read(&recorder->joiner.paths->kernel.kallsyms);
}

static void note_short_limits(struct recorder *recorder)
{
    const struct filter_rules *rules = &recorder->code.map.rules;
    uint64_t tick_ns = recorder->config.options.clock.tick_ns;
    bool is_short = rules->min_time_ns - 1 < SAFE_TICKS * tick_ns - 1;
    VEC_EACH(rule, &rules->triggers.rules)
        is_short |= rule->trigger.min_time_ns - 1 < SAFE_TICKS * tick_ns - 1 ||
                    rule->trigger.snapshot_ns - 1 < SAFE_TICKS * tick_ns - 1;
    if (tick_ns && is_short)
        notes_add(
            &recorder->notes, 0,
            "the clock ticks every %s, so a limit on a call's time is met by chance within that; "
            "use %s or more, or a shorter tick",
            text_duration(tick_ns).text, text_duration(SAFE_TICKS * tick_ns).text);
}

static struct error *find_subject(struct recorder *recorder, char *const *argv)
{
    const id_vec *pids = &recorder->config.options.pids;
    AUTO(strings_fini) string_vec words = {0};
    for (char *const *word = argv; *word; word++)
        VEC_PUSH(&words, text_shell_word(*word));
    recorder->command = pids->count ? proc_command(proc_live_thread((pid_t)*pids->items))
                                    : strings_join(&words, " ");
    return pids->count ? running_find(&recorder->program, (pid_t)*pids->items)
                       : program_find(&recorder->program, argv);
}

struct error *recorder_init(struct recorder *recorder, char *const *argv,
                            const struct record_options *options,
                            const struct filter_options *filters, struct staged_file *output)
{
    struct record_config *config = &recorder->config;
    struct code_map *code_map = &recorder->code.map;
    *recorder = (struct recorder){
        .signals.fd = -1,
        .shm.fd = -1,
        .listener.fd = -1,
        .drain = {.config = config, .code = &recorder->code, .registry = &recorder->store.registry},
    };
    log_level = options->verbosity;
    config_init(config, options, filters);
    notes_init(&recorder->notes, &recorder->store.writer);
    TRY(proc_check());
    TRY(find_subject(recorder, argv));
    TRY(code_map_init(code_map, config, recorder->program.path, &recorder->shm, &recorder->notes));
    TRY(signals_init(&recorder->signals));
    TRY(programs_init(&recorder->programs, config, code_map));
    code_map->rules.parameters = &recorder->code.fetch_lists.parameters;
    TRY(config_check(config, &code_map->rules, &code_map->argspecs, recorder->program.path));
    recorder->state.uses_toggles = config->starts_with_toggles;
    toggles_add(&recorder->state.toggles, options->starts_off ? TOGGLE_OFF : TOGGLE_NONE, 0);

    TRY(open_to_program(recorder));
    retention_init(&recorder->retention, &config->options, &recorder->store, code_map, output);
    TRY(counting_begin(config, &recorder->drain));
    if (config->mode & MODE_SAMPLED)
        TRY(start_sampler(recorder));
    if (options->follows_waits || options->heap)
        keep_paths(recorder);
    if (options->follows_waits)
        follow_waits(recorder);
    struct pipeline_context context = {
        .drain = &recorder->drain, .control = &recorder->state, .store = &recorder->store};
    processes_init(&recorder->processes, context, &recorder->shm, &recorder->poller,
                   &recorder->programs, recorder->sampler);
    TRY(control_init(&recorder->control, &recorder->processes, &recorder->retention));
    poller_add(&recorder->poller, recorder->control.socket.fd,
               (struct poller_event){POLLER_CONTROL, 0});
    prctl(PR_SET_CHILD_SUBREAPER, 1); // Orphans stay descendants, to be known and waited for.
    return NULL;
}

void recorder_write_run(struct recorder *recorder, const char *filters, uint64_t call_cost_ps)
{
    const struct record_config *config = &recorder->config;
    AUTO_FREE char *patterns = strings_join(&config->options.count_in, ", ");

    struct utsname system = {0};
    uname(&system);

    AUTO_FREE char *directory = getcwd(NULL, 0);
    AUTO_FREE char *kernel =
        string_format("%s %s %s", system.sysname, system.release, system.machine);
    struct run_record run = {
        .command = recorder->command,
        .directory = directory,
        .host = system.nodename,
        .kernel = kernel,
        .clock = (char *)clock_name(&recorder->drain.clock),
        .filters = (char *)filters,
        .count_in = patterns,
        .start_ns = recorder->drain.clock.first.ns,
        .start_unix_s = recorder->start_unix_s,
        .call_cost_ps = call_cost_ps,
        .mode = config->mode,
        .tick_ns = config->options.clock.tick_ns,
        .follows_waits = config->options.follows_waits,
        .control = recorder->control.socket.name,
    };
    writer_record(&recorder->store.writer, RECORD_RUN, 0, &run);
}

void recorder_begin_trace(struct recorder *recorder, const char *filters)
{
    const struct record_config *config = &recorder->config;
    uint64_t cost_ps = 0;
    if (!counting_slows_hooks(config) && !config->counts_only)
        cost_ps = cost_measure(programs_runtime(&recorder->programs), recorder->drain.clock,
                               &recorder->shm.settings,
                               recorder->program.inspection.hooks == HOOKS_FUNCTIONS);
    throttle_init(&recorder->state.throttle, config->options.brief_ns, cost_ps / 1000);
    recorder->start_unix_s = time(NULL);
    recorder_write_run(recorder, filters, config->options.follows_waits ? 0 : cost_ps);
    note_short_limits(recorder);
    if (config->sampling_denial)
        notes_add(&recorder->notes, 0,
                  "--profile cannot sample, so its times are estimates by the coarse clock and "
                  "include the hooks; its counts are exact. To sample: %s",
                  config->sampling_denial);
    if (config->switches_denial)
        notes_add(
            &recorder->notes, 0,
            "only the followed calls show as waits, as context switches cannot be followed: %s",
            config->switches_denial);
    writer_flush_records(&recorder->store.writer);
    retention_serve(&recorder->retention, recorder->drain.clock.first.ns);
}

void recorder_fini(struct recorder *recorder)
{
    poller_stop(&recorder->poller);
    ticker_stop(&recorder->ticker);
    free(recorder->ticker.history);
    fd_close(&recorder->listener.fd);
    shm_fini(&recorder->shm);
    if (recorder->signals.fd >= 0)
        signals_fini(&recorder->signals);
    sampler_drop(&recorder->sampler);
    joiner_fini(&recorder->joiner);
    call_paths_fini(&recorder->paths);
    vec_fini(&recorder->drain.heap_log.rows);
    kernel_wakes_fini(&recorder->drain.kernel);
    tailcalls_fini(&recorder->code.tailcalls);
    vec_fini(&recorder->state.throttle.stats);
    retention_fini(&recorder->retention);
    fetch_lists_fini(&recorder->code.fetch_lists);
    switcher_fini(&recorder->code.switcher);
    libcalls_fini(&recorder->code.libcalls);
    vec_fini(&recorder->state.toggles.times_ns);

    config_fini(&recorder->config);
    code_map_fini(&recorder->code.map);
    control_fini(&recorder->control);

    notes_fini(&recorder->notes);
    programs_fini(&recorder->programs);
    program_fini(&recorder->program);
    bindings_fini(&recorder->code.bindings);
    vec_fini(&recorder->unattached);
    free(recorder->attacher.runtime);
    free(recorder->command);
}

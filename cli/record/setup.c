#include "record/setup.h"

#include <sys/prctl.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/files.h"
#include "base/text.h"
#include "record/counting.h"
#include "record/sample/sampler.h"
#include "record/shm/cost.h"

static struct session_settings choose_settings(struct pipeline *pipeline,
                                               const struct extra_options *extras)
{
    const struct filter_rules *rules = &pipeline->code_map.rules;
    const struct trigger *any = &rules->triggers.any;
    pipeline->allows_toggles = any->toggle || extras->starts_off || extras_catch_signals(extras);
    toggles_add(&pipeline->toggles, extras->starts_off ? TOGGLE_OFF : TOGGLE_NONE, 0);
    struct session_settings settings = {
        // The runtime knows nothing of these triggers, so the recorder must then hear of every
        // call.
        .filtered = rules->looks_at_entry && !any->depth && !any->toggle && !any->has_time &&
                    !any->has_snapshot,
        .rules = rules->scope,
        .libcalls = extras->nested_libcalls ? LIBCALLS_ALL : extras->libcalls,
    };
    memcpy(settings.signal_toggles, extras->signal_toggles, sizeof settings.signal_toggles);
    return settings;
}

// Checks the options, and works out what the runtime is to do.
static struct error *spec(struct recorder *recorder, const struct record_options *options,
                          const struct filter_options *filters, struct session_settings *settings)
{
    struct pipeline *pipeline = &recorder->pipeline;
    TRY(code_map_init(&pipeline->code_map, filters, &options->values, &options->count_in,
                      &recorder->shm, &recorder->notes));
    VEC_EACH(directory, &options->debug_directories)
        binary_add_debug_directory(*directory);

    pipeline->code_map.common_action = recorder->mode & MODE_COUNTED ? ACTION_COUNT_ARC : 0;
    pipeline->throttle.limit_ns = options->modes.brief_ns;
    *settings = choose_settings(pipeline, &options->extras);
    TRY(patcher_init(&pipeline->code_map.patcher, &options->patches, filters,
                     recorder->program.path));
    settings->patches = options->patches.patched.count > 0;
    settings->may_disable = !recorder->mode && !pipeline->code_map.rules.triggers.any.toggle;
    TRY(modes_check(recorder->mode, pipeline->code_map.rules.active || pipeline->allows_toggles,
                    options->events.count || options->follows_switches || options->extras.heap ||
                        argspecs_exist(&pipeline->code_map.argspecs)));
    clock_init(&pipeline->clock, options->clock, settings);
    TRY(counting_check(pipeline, options, recorder->program.path));
    return NULL;
}

// Makes what the program reaches the recorder through.
static struct error *open_to_program(struct recorder *recorder,
                                     const struct record_options *options,
                                     const struct session_settings *settings)
{
    struct pipeline *pipeline = &recorder->pipeline;
    TRY(signals_init(&recorder->signals));
    TRY(preload_init(&recorder->preload, options->extras.heap ? HEAP_RUNTIME_NAME : RUNTIME_NAME));
    if (settings->patches)
        TRY(preload_init(&recorder->auditor, AUDITOR_NAME));
    recorder->program.auditor = recorder->auditor.path;
    TRY(shm_init(&recorder->shm, settings));
    TRY(fetch_lists_init(&pipeline->fetch_lists, &pipeline->code_map));
    recorder->shm.session->is_disabled = recorder->shm.session->needs_resync =
        options->extras.starts_off && settings->may_disable;
    TRY(listener_open(&recorder->listener));
    bool joins_at_once = settings->libcalls || settings->patches || options->extras.starts_off ||
                         extras_catch_signals(&options->extras);
    *recorder->listener.key.joins_at_once = joins_at_once ? '1' : '0';
    TRY(poller_start(&recorder->poller, &recorder->shm));
    poller_add(&recorder->poller, recorder->signals.fd, (struct poller_event){POLLER_SIGNALS, 0});
    poller_add(&recorder->poller, recorder->listener.fd, (struct poller_event){POLLER_LISTENER, 0});
    return NULL;
}

struct error *recorder_init(struct recorder *recorder, char *const *argv,
                            const struct record_options *options,
                            const struct filter_options *filters, struct output *output)
{
    struct pipeline *pipeline = &recorder->pipeline;
    struct session_settings settings;
    recorder->notes.writer = &pipeline->writer;
    recorder->mode = modes_of(&options->modes);
    recorder->needs_hooks =
        !(recorder->mode & MODE_SAMPLED) || options->modes.counts || options->modes.profiles;
    TRY(program_find(&recorder->program, argv));
    TRY(spec(recorder, options, filters, &settings));
    TRY(open_to_program(recorder, options, &settings));
    recorder->processes = (struct processes){pipeline, &recorder->shm, &recorder->poller,
                                             .flushed_ns = pipeline->clock.first.ns};
    pipeline->counts_heap = options->extras.heap;
    TRY(retention_init(&recorder->retention, &options->keep, pipeline, output, &recorder->mode));
    recorder->control =
        (struct control){&recorder->processes, &recorder->retention, recorder->mode, *filters,
                         .socket.fd = -1,      .stopper = -1};
    TRY(control_socket_open(&recorder->control.socket));
    poller_add(&recorder->poller, recorder->control.socket.fd,
               (struct poller_event){POLLER_CONTROL, 0});
    TRY(counting_begin(pipeline, options, &recorder->shm));
    if (recorder->mode & MODE_SAMPLED)
        TRY(sampler_new(pipeline, &recorder->poller, &options->modes, &pipeline->sampler));
    prctl(PR_SET_CHILD_SUBREAPER, 1); // Orphans stay descendants, to be known and waited for.
    return NULL;
}

void recorder_write_run(struct recorder *recorder, const char *filters, const string_vec *count_in)
{
    AUTO(free_pointer) char *patterns = strings_join(count_in, ", ");
    AUTO(strings_fini) string_vec words = {0};
    for (char *const *word = recorder->program.argv; *word; word++)
        VEC_PUSH(&words, text_shell_word(*word));
    struct utsname system = {0};
    uname(&system);
    AUTO(free_pointer) char *command = strings_join(&words, " ");
    AUTO(free_pointer) char *directory = getcwd(NULL, 0);
    AUTO(free_pointer)
    char *kernel = string_format("%s %s %s", system.sysname, system.release, system.machine);
    struct run_record run = {
        .command = command,
        .directory = directory,
        .host = system.nodename,
        .kernel = kernel,
        .clock = (char *)clock_name(&recorder->pipeline.clock),
        .filters = (char *)filters,
        .count_in = patterns,
        .start_ns = recorder->pipeline.clock.first.ns,
        .start_unix_s = time(NULL),
        .mode = recorder->mode,
        .control = recorder->control.socket.name,
    };
    if (!counting_slows_hooks(&recorder->pipeline) && !(recorder->mode & MODE_COUNTED))
        run.call_cost_ps =
            cost_measure(recorder->preload.path, recorder->pipeline.clock, &recorder->shm.settings,
                         recorder->program.inspection.hooks == HOOKS_FUNCTIONS);
    recorder->pipeline.throttle.call_cost_ns = run.call_cost_ps / 1000;
    writer_record(&recorder->pipeline.writer, RECORD_RUN, 0, &run);
    writer_flush_records(&recorder->pipeline.writer);
    retention_serve(&recorder->retention, run.start_ns);
}

void recorder_fini(struct recorder *recorder)
{
    poller_stop(&recorder->poller);
    fd_close(&recorder->listener.fd);
    shm_fini(&recorder->shm);
    if (recorder->signals.fd >= 0)
        signals_fini(&recorder->signals);
    sampler_drop(&recorder->pipeline.sampler);
    tailcalls_fini(&recorder->pipeline.tailcalls);
    vec_fini(&recorder->pipeline.throttle.stats);
    retention_fini(&recorder->retention);
    summary_fini(&recorder->pipeline.summary);
    fetch_lists_fini(&recorder->pipeline.fetch_lists);
    libcalls_fini(&recorder->pipeline.libcalls);
    vec_fini(&recorder->pipeline.toggles.times_ns);
    vec_fini(&recorder->pipeline.passed);
    perf_counters_fini(&recorder->pipeline.perf_counters);
    code_map_fini(&recorder->pipeline.code_map);
    control_fini(&recorder->control);
    writer_fini(&recorder->pipeline.writer);
    vec_fini(&recorder->pipeline.kept);
    explainer_fini(&recorder->explainer);
    notes_fini(&recorder->notes);
    preload_fini(&recorder->preload);
    preload_fini(&recorder->auditor);
    program_fini(&recorder->program);
}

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
    const struct filter_rules *rules = &pipeline->catalog.rules;
    const struct trigger *any = &rules->triggers.any;
    pipeline->may_turn = any->turn || extras->starts_off || extras_catch_signals(extras);
    turns_add(&pipeline->turns, extras->starts_off ? TURN_OFF : TURN_NONE, 0);
    struct session_settings settings = {
        // The runtime knows nothing of these triggers, so the recorder must then hear of every
        // call.
        .filtered = rules->looks_at_entry && !any->depth && !any->turn && !any->has_time &&
                    !any->has_snapshot,
        .rules = rules->scope,
        .libcalls = extras->nested_libcalls ? LIBCALLS_ALL : extras->libcalls,
    };
    memcpy(settings.signal_turns, extras->signal_turns, sizeof settings.signal_turns);
    return settings;
}

// Checks the options, and works out what the runtime is to do.
static struct error *plan(struct recorder *recorder, const struct record_options *options,
                          const struct filter_options *filters, struct session_settings *settings)
{
    struct pipeline *pipeline = &recorder->pipeline;
    TRY(catalog_init(&pipeline->catalog, filters, &options->values, &options->count_in,
                     &recorder->arena, &recorder->notes));
    VEC_EACH(directory, &options->debug_directories)
        binary_add_debug_directory(*directory);

    pipeline->catalog.common_action = recorder->mode & MODE_COUNTED ? ACTION_TALLY : 0;
    pipeline->brevity.limit_ns = options->modes.brief_ns;
    *settings = choose_settings(pipeline, &options->extras);
    TRY(patcher_init(&pipeline->catalog.patcher, &options->patches, filters,
                     recorder->program.path));
    settings->patches = options->patches.patched.count > 0;
    settings->may_sleep = !recorder->mode && !pipeline->catalog.rules.triggers.any.turn;
    TRY(modes_check(recorder->mode, pipeline->catalog.rules.active || pipeline->may_turn,
                    options->events.count || options->follows_switches || options->extras.heap ||
                        wishes_exist(&pipeline->catalog.wishes)));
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
    TRY(arena_init(&recorder->arena, settings));
    TRY(probes_init(&pipeline->probes, &pipeline->catalog));
    recorder->arena.session->is_asleep = recorder->arena.session->is_disturbed =
        options->extras.starts_off && settings->may_sleep;
    TRY(door_open(&recorder->door));
    bool joins_at_once = settings->libcalls || settings->patches || options->extras.starts_off ||
                         extras_catch_signals(&options->extras);
    *recorder->door.key.joins_at_once = joins_at_once ? '1' : '0';
    TRY(watch_start(&recorder->watch, &recorder->arena));
    watch_add(&recorder->watch, recorder->signals.fd, (struct watch_event){WATCH_SIGNALS, 0});
    watch_add(&recorder->watch, recorder->door.fd, (struct watch_event){WATCH_DOOR, 0});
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
    TRY(plan(recorder, options, filters, &settings));
    TRY(open_to_program(recorder, options, &settings));
    recorder->processes = (struct processes){pipeline, &recorder->arena, &recorder->watch,
                                             .flushed_ns = pipeline->clock.first.ns};
    pipeline->counts_heap = options->extras.heap;
    TRY(keeper_init(&recorder->keeper, &options->keep, pipeline, output, &recorder->mode));
    recorder->steering =
        (struct steering){&recorder->processes, &recorder->keeper, recorder->mode, *filters,
                          .control.fd = -1,     .stopper = -1};
    TRY(control_open(&recorder->steering.control));
    watch_add(&recorder->watch, recorder->steering.control.fd,
              (struct watch_event){WATCH_CONTROL, 0});
    TRY(counting_begin(pipeline, options, &recorder->arena));
    if (recorder->mode & MODE_SAMPLED)
        TRY(sampler_new(pipeline, &recorder->watch, &options->modes, &pipeline->sampler));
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
        .control = recorder->steering.control.name,
    };
    if (!counting_slows_hooks(&recorder->pipeline) && !(recorder->mode & MODE_COUNTED))
        run.call_cost_ps = cost_measure(recorder->preload.path, recorder->pipeline.clock,
                                        &recorder->arena.settings,
                                        recorder->program.inspection.hooks == HOOKS_FUNCTIONS);
    recorder->pipeline.brevity.call_cost_ns = run.call_cost_ps / 1000;
    writer_record(&recorder->pipeline.writer, RECORD_RUN, 0, &run);
    writer_flush_records(&recorder->pipeline.writer);
    keeper_serve(&recorder->keeper, run.start_ns);
}

void recorder_fini(struct recorder *recorder)
{
    watch_stop(&recorder->watch);
    fd_close(&recorder->door.fd);
    arena_fini(&recorder->arena);
    if (recorder->signals.fd >= 0)
        signals_fini(&recorder->signals);
    sampler_drop(&recorder->pipeline.sampler);
    tails_fini(&recorder->pipeline.tails);
    vec_fini(&recorder->pipeline.brevity.habits);
    keeper_fini(&recorder->keeper);
    summary_fini(&recorder->pipeline.summary);
    probes_fini(&recorder->pipeline.probes);
    libcalls_fini(&recorder->pipeline.libcalls);
    vec_fini(&recorder->pipeline.turns.times_ns);
    vec_fini(&recorder->pipeline.passed);
    meters_fini(&recorder->pipeline.meters);
    catalog_fini(&recorder->pipeline.catalog);
    steering_fini(&recorder->steering);
    writer_fini(&recorder->pipeline.writer);
    vec_fini(&recorder->pipeline.kept);
    explainer_fini(&recorder->explainer);
    notes_fini(&recorder->notes);
    preload_fini(&recorder->preload);
    preload_fini(&recorder->auditor);
    program_fini(&recorder->program);
}

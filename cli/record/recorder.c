#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "record/cost.h"
#include "record/counting.h"
#include "record/door.h"
#include "record/explain.h"
#include "record/launch.h"
#include "record/losses.h"
#include "record/preload.h"
#include "record/processes.h"
#include "record/sampler.h"
#include "record/steering.h"

enum {
    IDLE_ROUND_NS = 20000000,
    // How long untraced descendants get to start something traced, once nothing traced is left.
    GRACE_NS = 1000000000,
};

static struct error *parse_clock(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"auto", "mono", NULL}, field);
}

const struct option_group record_option_group = {
    "Recording",
    (const struct option_spec[]){
        {"event", 'e', parse_strings, offsetof(struct record_options, events), "EVENT,...",
         "Store these counters' changes over every call; 'ftrace-c list' shows the events"},
        {"count-in", 0, parse_strings, offsetof(struct record_options, count_in), "PATTERN",
         "Read the counters only in these functions"},
        {"sched", 0, parse_flag, offsetof(struct record_options, follows_switches), NULL,
         "Split each call's time into running, blocked and pre-empted"},
        {"clock", 0, parse_clock, offsetof(struct record_options, clock), "TYPE",
         "auto (default) reads the CPU's counter where the kernel trusts it; mono always reads "
         "CLOCK_MONOTONIC"},
        {"debug-dir", 0, parse_strings, offsetof(struct record_options, debug_directories), "DIR",
         "Look for separate debug files here too, as under /usr/lib/debug"},
        {0},
    },
};

struct recorder {
    struct program program;
    struct preload preload;
    struct preload auditor; // Only for -P.
    struct signals signals;
    struct arena arena;
    struct door door;
    struct watch watch;
    struct notes notes;
    struct explainer explainer;
    struct pipeline pipeline;
    struct processes processes;
    struct keeper keeper;
    struct steering steering;
    unsigned mode; // A set of enum run_mode.
    bool needs_hooks;
    pid_t program_pid;
    pid_t child; // 0 once it has exited.
    int wait_status;
    bool has_descendants;
    bool told_to_stop;
    uint64_t deadline_ns; // For the descendants, once the child has exited.
};

static void recorder_fini(struct recorder *recorder)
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

static void reap(struct recorder *recorder)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == recorder->child) {
            recorder->wait_status = status;
            recorder->child = 0;
            recorder->deadline_ns = monotonic_ns() + GRACE_NS;
        }
    }
    recorder->has_descendants = pid == 0;
}

static void pass_on_signal(struct recorder *recorder, int number, bool to_group)
{
    pid_t reached = to_group ? getpgrp() : 0;
    if (recorder->child && getpgid(recorder->child) != reached)
        kill(recorder->child, number);
    if (recorder->child)
        return;
    processes_signal(&recorder->processes, number, reached);
    recorder->told_to_stop |=
        number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static void hear_caller(struct recorder *recorder, int caller)
{
    struct hello hello;
    pid_t pid;
    if (!door_hear(&recorder->door, caller, &hello, &pid))
        return;
    if (hello.version != SESSION_VERSION) {
        notes_add(&recorder->notes, 0,
                  "'%s' is from another version of ftrace-c; install both anew",
                  recorder->preload.path);
    } else if (hello.kind == HELLO_JOIN) {
        AUTO(fd_close) int memfd = arena_share(&recorder->arena);
        door_welcome(&recorder->door, caller, pid, memfd >= 0 ? memfd : recorder->arena.fd);
    } else if (recorder->needs_hooks || hello.kind != HELLO_ENVIRONMENT_CLEARED) {
        explainer_hello(&recorder->explainer, &recorder->notes, &hello, pid);
    }
}

static void handle(void *context, struct watch_event event)
{
    struct recorder *recorder = context;
    bool to_group;
    if (event.kind == WATCH_SIGNALS) {
        for (int number; (number = signals_next(&recorder->signals, &to_group));) {
            if (number == SIGCHLD)
                reap(recorder);
            else
                pass_on_signal(recorder, number, to_group);
        }
    } else if (event.kind == WATCH_DOOR) {
        int caller = door_accept(&recorder->door);
        if (caller >= 0)
            watch_add(&recorder->watch, caller, (struct watch_event){WATCH_CALLER, caller});
    } else if (event.kind == WATCH_CALLER) {
        hear_caller(recorder, (int)event.value);
        close((int)event.value);
    } else if (event.kind == WATCH_CONTROL) {
        int caller = control_accept(&recorder->steering.control);
        if (caller >= 0)
            watch_add(&recorder->watch, caller, (struct watch_event){WATCH_CONTROLLER, caller});
    } else if (event.kind == WATCH_CONTROLLER) {
        steering_obey(&recorder->steering, (int)event.value);
    } else if (event.kind == WATCH_EXIT) {
        processes_note_exit(&recorder->processes, event.value);
    }
}

static bool is_over(struct recorder *recorder)
{
    if (recorder->child)
        return false;
    if (!recorder->has_descendants)
        return true;
    if (!recorder->told_to_stop && arena_is_mapped(&recorder->arena))
        recorder->deadline_ns = monotonic_ns() + GRACE_NS;
    return monotonic_ns() >= recorder->deadline_ns;
}

static void run(struct recorder *recorder)
{
    uint64_t flushed_ns = recorder->processes.flushed_ns;
    while (!is_over(recorder) && !recorder->pipeline.turns.is_finished) {
        arena_wait(&recorder->arena, IDLE_ROUND_NS);
        watch_dispatch(&recorder->watch, handle, recorder);
        processes_serve(&recorder->processes);
        steering_serve(&recorder->steering);
        if (recorder->processes.flushed_ns != flushed_ns)
            keeper_serve(&recorder->keeper, flushed_ns = recorder->processes.flushed_ns);
        recorder->pipeline.garbled_cells += !arena_restore(&recorder->arena);
        if (recorder->pipeline.writer.failure)
            arena_abandon(&recorder->arena);
    }
    if (recorder->pipeline.turns.is_finished)
        arena_abandon(&recorder->arena);
    else if (recorder->has_descendants)
        notes_add(&recorder->notes, 0,
                  "processes that the program started were still running when the recording ended; "
                  "what they did afterwards is not traced");
    processes_finish(&recorder->processes);
    steering_serve(&recorder->steering);
}

static void write_end(struct recorder *recorder)
{
    keeper_finish(&recorder->keeper,
                  (struct end_record){monotonic_ns(), recorder->pipeline.writer.paused_ns,
                                      recorder->wait_status, recorder->program_pid,
                                      .is_snapshot = recorder->child != 0});
    steering_close(&recorder->steering);
}

// After a `finish` the trace is complete, but the program's status is still to be passed on.
static void outlast_program(struct recorder *recorder)
{
    if (!recorder->child)
        return;
    if (!recorder->keeper.output->is_stream)
        write_end(recorder);
    steering_close(&recorder->steering);
    for (uint64_t due_ns = monotonic_ns() + GRACE_NS; recorder->child;) {
        arena_wait(&recorder->arena, IDLE_ROUND_NS);
        watch_dispatch(&recorder->watch, handle, recorder);
        if (monotonic_ns() >= due_ns) {
            say("the trace is complete and can be read; the program goes on untraced");
            due_ns = UINT64_MAX;
        }
    }
}

static void write_run(struct recorder *recorder, const char *filters, const string_vec *count_in)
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

static void conclude(struct recorder *recorder, const char *filters, struct recording *result)
{
    struct pipeline *pipeline = &recorder->pipeline;
    struct writer *writer = &pipeline->writer;
    losses_note(&recorder->processes, &recorder->notes);
    counting_note_losses(pipeline, &recorder->notes);
    if (pipeline->sampler)
        result->sample_count = sampler_count(pipeline->sampler);
    if (recorder->mode & MODE_ADAPTIVE && counting_slows_hooks(pipeline))
        notes_add(&recorder->notes, 0,
                  "reading these counters makes every call long, so --adaptive may find none "
                  "brief; use --count-in");
    bool saw_hooks = pipeline->sampler ? writer->call_count : pipeline->catalog.modules.count;
    bool stayed_off = pipeline->turns.times_ns.count == 1 && !*pipeline->turns.times_ns.items;
    if (!saw_hooks && recorder->needs_hooks && !writer->failure && !stayed_off)
        explainer_empty(&recorder->explainer, &recorder->notes, recorder->program.path,
                        pipeline->sampler);
    else if (stayed_off)
        notes_add(
            &recorder->notes, 0,
            "recording was never turned on; use -T FUNC@trace_on, --signal or ftrace_start()");
    else if (!pipeline->thread_count && *filters)
        notes_add(&recorder->notes, 0, "all calls were filtered out; loosen %s", filters);
    outlast_program(recorder);
    write_end(recorder);

    writer = &recorder->keeper.saved;
    int status = recorder->wait_status;
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    result->was_killed = WIFSIGNALED(status);
    result->call_count = writer->call_count;
    result->thread_count = pipeline->thread_count;
    result->size_bytes = writer->size_bytes;
    if (recorder->keeper.backlog.dropped_calls)
        VEC_PUSH(&result->warnings,
                 string_format("%s earlier calls did not fit in the ring",
                               text_count(recorder->keeper.backlog.dropped_calls).text));
    VEC_EACH(text, &recorder->notes.texts.strings)
        VEC_PUSH(&result->notes, string_copy(*text));
    if (pipeline->catalog.modules.count) {
        filter_rules_warnings(&pipeline->catalog.rules, &result->warnings);
        patcher_warnings(&pipeline->catalog.patcher, &result->warnings);
        wishes_warnings(&pipeline->catalog.wishes, &result->warnings);
        selector_warnings(pipeline->catalog.count_in, &result->warnings);
    }
    if (writer->failure)
        VEC_PUSH(&result->warnings,
                 string_format("the trace is incomplete: writing failed (%s), and the program went "
                               "on untraced; make room, or record less with -F, -D or -t",
                               strerror(writer->failure)));
}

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

static struct error *prepare(struct recorder *recorder, const struct record_options *options,
                             const struct filter_options *filters, struct output *output)
{
    struct pipeline *pipeline = &recorder->pipeline;
    recorder->notes.writer = &pipeline->writer;
    TRY(catalog_init(&pipeline->catalog, filters, &options->values, &options->count_in,
                     &recorder->arena, &recorder->notes));
    VEC_EACH(directory, &options->debug_directories)
        binary_add_debug_directory(*directory);

    pipeline->catalog.common_action = recorder->mode & MODE_COUNTED ? ACTION_TALLY : 0;
    pipeline->brevity.limit_ns = options->modes.brief_ns;
    struct session_settings settings = choose_settings(pipeline, &options->extras);
    TRY(patcher_init(&pipeline->catalog.patcher, &options->patches, filters,
                     recorder->program.path));
    settings.patches = options->patches.patched.count > 0;
    settings.may_sleep = !recorder->mode && !pipeline->catalog.rules.triggers.any.turn;
    TRY(modes_check(recorder->mode, pipeline->catalog.rules.active || pipeline->may_turn,
                    options->events.count || options->follows_switches || options->extras.heap ||
                        wishes_exist(&pipeline->catalog.wishes)));
    clock_init(&pipeline->clock, options->clock, &settings);
    TRY(counting_check(pipeline, options, recorder->program.path));
    TRY(signals_init(&recorder->signals));
    TRY(preload_init(&recorder->preload, options->extras.heap ? HEAP_RUNTIME_NAME : RUNTIME_NAME));
    if (settings.patches)
        TRY(preload_init(&recorder->auditor, AUDITOR_NAME));
    recorder->program.auditor = recorder->auditor.path;
    TRY(arena_init(&recorder->arena, &settings));
    TRY(probes_init(&pipeline->probes, &pipeline->catalog));
    recorder->arena.session->is_asleep = recorder->arena.session->is_disturbed =
        options->extras.starts_off && settings.may_sleep;
    TRY(door_open(&recorder->door));
    *recorder->door.key.joins_at_once = settings.libcalls || settings.patches ||
                                                options->extras.starts_off ||
                                                extras_catch_signals(&options->extras)
                                            ? '1'
                                            : '0';
    TRY(watch_start(&recorder->watch, &recorder->arena));
    watch_add(&recorder->watch, recorder->signals.fd, (struct watch_event){WATCH_SIGNALS, 0});
    watch_add(&recorder->watch, recorder->door.fd, (struct watch_event){WATCH_DOOR, 0});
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

// What the recorder changes for itself, after the launch so that the program does not inherit it.
static void settle_in(bool keeps_streams)
{
    files_raise_limit();
    unsetenv("DEBUGINFOD_URLS"); // The program would wait for the download.
    // When the program closes its end of a pipe, the other end must notice.
    AUTO(fd_close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0 && !keeps_streams) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
    }
}

struct error *record_program(char *const *argv, const struct record_options *given,
                             const struct filter_options *given_filters, struct output *output,
                             bool keeps_streams, struct recording *result)
{
    struct record_options *options = &(struct record_options){0};
    struct filter_options *filters = &(struct filter_options){0};
    *options = *given;
    *filters = *given_filters;
    if (filters->no_libcall) // Here it is no filter: there are none to begin with.
        filters->no_libcall = options->extras.libcalls = options->extras.nested_libcalls = false;
    AUTO(recorder_fini)
    struct recorder recorder = {.signals.fd = -1,
                                .arena.fd = -1,
                                .door.fd = -1,
                                .steering = {.control.fd = -1, .stopper = -1}};
    AUTO(free_pointer) char *filter_text = filter_options_text(filters);
    recorder.mode = modes_of(&options->modes);
    recorder.needs_hooks =
        !(recorder.mode & MODE_SAMPLED) || options->modes.counts || options->modes.profiles;

    TRY(program_find(&recorder.program, argv));
    TRY(prepare(&recorder, options, filters, output));
    write_run(&recorder, filter_text, &options->count_in);
    if (options->totals) { // Loading the runtime would only add to them.
        recorder.program.runs_bare =
            recorder.program.runs_bare ||
            (*recorder.door.key.joins_at_once != '1' && !program_may_call_hooks(&recorder.program));
        options->totals->include_runtime = !recorder.program.runs_bare;
        run_totals_arm(options->totals);
    }
    TRY(program_launch(&recorder.program, recorder.preload.path, &recorder.door.key,
                       &recorder.signals, &recorder.child));

    recorder.program_pid = recorder.steering.program_pid = recorder.child;
    output_name_pid(output, recorder.child);
    AUTO(error_drop) struct error *misplaced = output_commit(output);
    if (misplaced)
        VEC_PUSH(&result->warnings, string_copy(misplaced->message));
    settle_in(keeps_streams);
    explainer_program(&recorder.explainer, &recorder.notes, recorder.program.path);
    run(&recorder);
    if (options->totals)
        run_totals_read(options->totals);
    conclude(&recorder, filter_text, result);
    return NULL;
}

void recording_fini(struct recording *recording)
{
    strings_fini(&recording->notes);
    strings_fini(&recording->warnings);
}

#include "record/recorder.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/monotonic.h"
#include "console/say.h"
#include "record/attached.h"
#include "record/stuck_threads.h"

enum {
    IDLE_ROUND_NS = 20000000,
    // How long untraced descendants get to start something traced, once nothing traced is left.
    GRACE_NS = 1000000000,
    CHECKS_IN_GRACE = 8,
};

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

static bool is_attached(const struct recorder *recorder)
{
    return recorder->config.options.pids.count;
}

static bool asks_to_stop(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static void pass_on_signal(struct recorder *recorder, int number, bool to_group)
{
    pid_t reached = to_group ? getpgrp() : 0;
    if (recorder->child && getpgid(recorder->child) != reached)
        kill(recorder->child, number);
    if (recorder->child)
        return;
    processes_signal(&recorder->processes, number, reached);
    recorder->told_to_stop |= asks_to_stop(number);
}

static void hear_caller(struct recorder *recorder, int caller)
{
    struct hello hello;
    if (!listener_receive(&recorder->listener, caller, &hello))
        return;
    if (hello.version == SESSION_VERSION)
        listener_welcome(&recorder->listener, caller, recorder->shm.fd);
    else
        notes_add_gap(&recorder->notes,
                      "'%s' is from another version of ftrace-c; install both anew",
                      programs_runtime(&recorder->programs));
}

static void handle(void *context, struct poller_event event)
{
    struct recorder *recorder = context;
    bool to_group;
    if (event.kind == POLLER_SIGNALS) {
        for (int number; (number = signals_next(&recorder->signals, &to_group));) {
            if (number == SIGCHLD)
                reap(recorder);
            else if (number < SIGNAL_LIMIT && recorder->shm.settings.signal_toggles[number])
                control_toggle(&recorder->control, recorder->shm.settings.signal_toggles[number]);
            else if (is_attached(recorder))
                recorder->told_to_stop |= asks_to_stop(number);
            else
                pass_on_signal(recorder, number, to_group);
        }
    } else if (event.kind == POLLER_LISTENER) {
        int caller = listener_accept(&recorder->listener);
        if (caller >= 0)
            poller_add(&recorder->poller, caller, (struct poller_event){POLLER_CALLER, caller});
    } else if (event.kind == POLLER_CALLER) {
        hear_caller(recorder, (int)event.value);
        close((int)event.value);
    } else if (event.kind == POLLER_CONTROL) {
        int caller = control_socket_accept(&recorder->control.socket);
        if (caller >= 0)
            poller_add(&recorder->poller, caller, (struct poller_event){POLLER_CONTROLLER, caller});
    } else if (event.kind == POLLER_CONTROLLER) {
        control_serve_request(&recorder->control, (int)event.value);
    } else if (event.kind == POLLER_EXIT) {
        processes_note_exit(&recorder->processes, event.value);
    } else if (event.kind == POLLER_PERF_RING) {
        recorder->processes.scan_due_ns = 0;
    }
}

static bool is_attachment_over(struct recorder *recorder)
{
    if (recorder->told_to_stop)
        control_toggle(&recorder->control, TOGGLE_FINISH);
    if (monotonic_ns() < recorder->check_due_ns)
        return false;
    recorder->check_due_ns = monotonic_ns() + IDLE_ROUND_NS;
    AUTO(error_drop) struct error *error = attached_follow(recorder);
    if (error)
        notes_add_gap(&recorder->notes, "%s", error->message);
    return recorder->have_attached_ended = attached_are_gone(recorder);
}

static bool is_over(struct recorder *recorder)
{
    if (recorder->end_ns && monotonic_ns() >= recorder->end_ns)
        control_toggle(&recorder->control, TOGGLE_FINISH);
    if (is_attached(recorder))
        return is_attachment_over(recorder);
    if (recorder->child)
        return false;
    if (!recorder->has_descendants)
        return true;
    uint64_t now_ns = monotonic_ns();
    if (!recorder->told_to_stop && now_ns >= MIN(recorder->check_due_ns, recorder->deadline_ns)) {
        recorder->check_due_ns = now_ns + GRACE_NS / CHECKS_IN_GRACE;
        if (processes_any_alive(&recorder->processes))
            recorder->deadline_ns = now_ns + GRACE_NS;
    }
    return now_ns >= recorder->deadline_ns;
}

static void note_survivors(struct recorder *recorder)
{
    static const char text[] = "processes that the program started were still running when the "
                               "recording ended; what they did afterwards is not traced";
    programs_note_missing(&recorder->programs);
    if (recorder->has_descendants && processes_any_alive(&recorder->processes))
        notes_add_gap(&recorder->notes, "%s", text);
    else if (recorder->has_descendants)
        notes_add(&recorder->notes, 0, "%s", text);
}

static void run(struct recorder *recorder)
{
    uint64_t flushed_ns = recorder->processes.flushed_ns;
    uint64_t duration_ns = recorder->config.options.duration_ns;
    bool polls = recorder->sampler && recorder->config.options.follows_switches;
    uint64_t round_ns =
        polls ? MIN(sampler_period_ns(recorder->sampler), IDLE_ROUND_NS) : IDLE_ROUND_NS;
    recorder->end_ns = duration_ns ? monotonic_ns() + MIN(duration_ns, INT64_MAX) : 0;
    while (!is_over(recorder) && !recorder->state.toggles.is_finished) {
        shm_wait(&recorder->shm, round_ns);
        poller_dispatch(&recorder->poller, handle, recorder);
        processes_serve_ready(&recorder->processes);
        switcher_follow(&recorder->code.switcher);
        control_serve(&recorder->control);
        if (recorder->processes.flushed_ns != flushed_ns)
            retention_serve(&recorder->retention, flushed_ns = recorder->processes.flushed_ns);
        recorder->drain.garbled_count += !shm_restore(&recorder->shm);
        if (recorder->store.writer.failure)
            shm_abandon(&recorder->shm);
    }
    if (recorder->state.toggles.is_finished)
        shm_abandon(&recorder->shm);
    else

        note_survivors(recorder);
    for (size_t i = 0;
         is_attached(recorder) && recorder->drain.joiner && i < recorder->processes.items.count;
         i++)
        stuck_threads_store(recorder->processes.items.items[i]);
    processes_finish(&recorder->processes);
    control_serve(&recorder->control);
}

static void write_end(struct recorder *recorder)
{
    retention_finish(&recorder->retention,
                     (struct end_record){
                         .time_ns = monotonic_ns(),
                         .paused_ns = recorder->store.writer.paused_ns,
                         .all_paused_ns = recorder->drain.all_paused_ns,
                         .wait_status = recorder->wait_status,
                         .pid = recorder->program_pid,
                         .is_snapshot = recorder->child ||
                                        (is_attached(recorder) && !recorder->have_attached_ended),
                         .lacks_status = is_attached(recorder)});
    control_close(&recorder->control);
}

// After a `finish` the trace is complete, but the program's status is still to be passed on.
static void outlast_program(struct recorder *recorder)
{
    if (!recorder->child)
        return;
    if (!recorder->retention.output->is_stream)
        write_end(recorder);
    control_close(&recorder->control);
    for (uint64_t due_ns = monotonic_ns() + GRACE_NS; recorder->child;) {
        shm_wait(&recorder->shm, IDLE_ROUND_NS);
        poller_dispatch(&recorder->poller, handle, recorder);
        switcher_follow(&recorder->code.switcher);
        if (monotonic_ns() >= due_ns) {
            say("the trace is complete and can be read; the program goes on untraced");
            due_ns = UINT64_MAX;
        }
    }
}

// What the recorder changes for itself, after the launch so that the program does not inherit it.
static void settle_in(bool keeps_streams)
{
    files_raise_limit();
    // When the program closes its end of a pipe, the other end must notice.
    AUTO(fd_close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0 && !keeps_streams) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
    }
}

static struct error *launch(struct recorder *recorder)
{
    struct run_totals *totals = recorder->config.options.totals;
    // Loading the runtime in vain would only add to the totals.
    AUTO(strings_fini) string_vec environment = {0};
    bool has_runtime =
        programs_prepare_first(&recorder->programs, &recorder->program,
                               totals && !recorder->shm.settings.joins_at_once, &environment);
    if (totals) {
        totals->include_runtime = has_runtime;
        TRY(run_totals_arm(totals, NULL));
    }
    return program_launch(&recorder->program, environment.items, &recorder->signals,
                          &recorder->child);
}

static struct error *attach_to_all(struct recorder *recorder)
{
    struct error *error = attached_begin(recorder);
    AUTO(strings_fini) string_vec warnings = {0};
    if (error) {
        processes_finish(&recorder->processes);
        attached_finish(recorder, &warnings);
    }
    return error;
}

struct error *record_program(char *const *argv, const struct record_options *options,
                             const struct filter_options *filters, struct staged_file *output,
                             bool keeps_streams, struct recording *result)
{
    AUTO(recorder_fini) struct recorder recorder;
    TRY(recorder_init(&recorder, argv, options, filters, output));
    AUTO_FREE char *filter_text = string_copy(recorder.code.map.rules.text);
    recorder_begin_trace(&recorder, filter_text);
    TRY(is_attached(&recorder) ? attach_to_all(&recorder) : launch(&recorder));
    recorder.program_pid = recorder.control.program_pid =
        is_attached(&recorder) ? (pid_t)*options->pids.items : recorder.child;
    output_name_pid(output, recorder.program_pid);
    AUTO(error_drop) struct error *misplaced = output_commit(output);
    if (misplaced)
        VEC_PUSH(&result->warnings, string_copy(misplaced->message));
    settle_in(keeps_streams);

    run(&recorder);
    ticker_stop(&recorder.ticker);
    if (options->totals)
        run_totals_read(options->totals);
    if (is_attached(&recorder))
        attached_finish(&recorder, &result->warnings);
    result->was_interrupted = is_attached(&recorder) && recorder.told_to_stop;
    outcome_note(&recorder, filter_text);
    outlast_program(&recorder);
    write_end(&recorder);
    outcome_sum_up(&recorder, result);
    for (int number = 1; number < SIGNAL_LIMIT; number++)
        if (options->signal_toggles[number]) // A late one must not replace the exit status.
            signal(number, SIG_IGN);
    return NULL;
}

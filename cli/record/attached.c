#include "record/attached.h"

#include <signal.h>

#include "base/files.h"
#include "base/text.h"
#include "console/say.h"
#include "record/target/running.h"

// Each process can read all of the session.
static struct error *check_owner(pid_t pid, pid_t first)
{
    if (proc_status_number(pid, "Uid") == proc_status_number(first, "Uid"))
        return NULL;
    return error_new("its owner is not that of process %d, and could read that one's calls; record "
                     "each by itself",
                     first);
}

static struct error *check_all(struct recorder *recorder)
{
    const struct record_config *config = &recorder->config;
    const id_vec *pids = &config->options.pids;
    bool is_needed = config->needs_hooks && (!config->options.totals || config->changes_code);
    VEC_EACH(pid, pids) {
        AUTO(program_fini) struct program program = {0};
        TRY(running_find(&program, (pid_t)*pid));
        if (!is_needed && !(config->needs_hooks && running_has_hooks((pid_t)*pid)))
            continue;
        struct error *error = check_owner((pid_t)*pid, (pid_t)*pids->items);
        error = error ? error : attach_check((pid_t)*pid, recorder->attacher.runtime);
        if (error)
            return error_within(error_append(error, ". --sample works without that"),
                                "cannot attach to process %u", *pid);
        VEC_PUSH(&recorder->unattached, *pid);
        if (proc_state((pid_t)*pid) == 'T')
            say("process %u is stopped, so its tracing will begin when it is continued", *pid);
    }
    return NULL;
}

static id_vec list_threads(const id_vec *pids)
{
    id_vec all = {0};
    VEC_EACH(pid, pids) {
        AUTO(vec_fini) id_vec tids = proc_threads((pid_t)*pid);
        VEC_EACH(tid, &tids)
            VEC_PUSH(&all, *tid);
    }
    return all;
}

// A thread that starts meanwhile may or may not have inherited the events, so they are then opened
// anew.
static struct error *open_events(struct recorder *recorder)
{
    enum { TRIES = 4 };
    const struct record_options *options = &recorder->config.options;
    for (int i = 0; i < TRIES; i++) {
        AUTO(vec_fini) id_vec tids = list_threads(&options->pids);
        if (recorder->sampler)
            TRY(sampler_follow(recorder->sampler, &tids));
        if (options->totals)
            TRY(run_totals_arm(options->totals, &tids));
        AUTO(vec_fini) id_vec later = list_threads(&options->pids);
        if (later.count == tids.count &&
            (!tids.count || memcmp(later.items, tids.items, tids.count * sizeof *tids.items) == 0))
            break;
    }
    for (size_t i = 0; recorder->sampler && i < options->pids.count; i++)
        sampler_adopt(recorder->sampler, (pid_t)options->pids.items[i]);
    return NULL;
}

static struct cpu_time time_of(const id_vec *pids)
{
    struct cpu_time sum = {0};
    VEC_EACH(pid, pids) {
        struct cpu_time used = proc_cpu_time((pid_t)*pid);
        sum = (struct cpu_time){sum.user_ns + used.user_ns, sum.system_ns + used.system_ns};
    }
    return sum;
}

struct error *attached_begin(struct recorder *recorder)
{
    const struct record_options *options = &recorder->config.options;
    struct attacher *attacher = &recorder->attacher;
    attacher->code = &recorder->code;
    // It stays loaded, so it must serve any later option.
    TRY(preload_locate(WHOLE_RUNTIME_NAME, &attacher->runtime));
    TRY(bindings_init(&recorder->code.bindings, attacher->runtime, options));
    recorder->code.map.attached_runtime = attacher->runtime;
    recorder->processes.attacher = attacher;
    proc_adopt(&options->pids, recorder->shm.inode);

    sigset_t stops; // A recorder that was stopped would stop them too.
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTOU);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    files_raise_limit();

    TRY(check_all(recorder));
    if (options->totals)
        options->totals->include_runtime = recorder->unattached.count;
    TRY(attached_follow(recorder));
    recorder->attached_time = time_of(&options->pids);
    return open_events(recorder);
}

static void serve(void *opaque)
{
    struct recorder *recorder = opaque;
    if (atomic_exchange(&recorder->shm.session->doorbell, 0))
        processes_serve_ready(&recorder->processes);
}

struct error *attached_follow(struct recorder *recorder)
{
    struct attacher *attacher = &recorder->attacher;
    id_vec *pids = &recorder->unattached;
    attacher->chore = (struct chore){serve, recorder};
    for (size_t i = pids->count; i--;) {
        pid_t pid = (pid_t)pids->items[i];
        if (proc_state(pid) == 'T')
            continue;
        pids->items[i] = pids->items[--pids->count];
        attacher->longest_ns = 0;
        TRY(error_within(attach(attacher, pid), "cannot attach to process %d", pid));
        say("attached to process %d, which was held for %s", pid,
            text_duration(attacher->longest_ns).text);
        shm_ring_doorbell(&recorder->shm); // The poller's ring may have been taken for a request's.
    }
    return NULL;
}

// That of a process which has been reaped is known only up to the last look.
static void add_time(struct recorder *recorder)
{
    struct run_totals *totals = recorder->config.options.totals;
    struct cpu_time before = recorder->attached_time;
    struct cpu_time now = recorder->attached_time = time_of(&recorder->config.options.pids);
    totals->user_ns += now.user_ns - MIN(now.user_ns, before.user_ns);
    totals->system_ns += now.system_ns - MIN(now.system_ns, before.system_ns);
}

bool attached_are_gone(struct recorder *recorder)
{
    if (recorder->config.options.totals)
        add_time(recorder);
    VEC_EACH(pid, &recorder->config.options.pids)
        if (!proc_has_ended(proc_live_thread((pid_t)*pid)))
            return false;
    return !processes_any_alive(&recorder->processes);
}

struct sweep {
    struct attacher *attacher;
    struct map *seen;
    string_vec *warnings;
};

static bool detach_from(pid_t pid, const void *opaque)
{
    const struct sweep *sweep = opaque;
    if (map_get(sweep->seen, pid))
        return false;
    map_put(sweep->seen, pid, true);
    AUTO(error_drop) struct error *error = detach(sweep->attacher, pid);
    if (error && !proc_has_ended(proc_live_thread(pid)))
        strings_add(sweep->warnings, "process %d is not quite as it was: %s", pid, error->message);
    return false;
}

// A process may fork until it is detached from.
void attached_finish(struct recorder *recorder, string_vec *warnings)
{
    AUTO(map_fini) struct map seen = {0};
    struct sweep sweep = {&recorder->attacher, &seen, warnings};
    shm_abandon(&recorder->shm);
    recorder->attacher.chore = (struct chore){0};
    recorder->attacher.longest_ns = 0;
    for (size_t count = SIZE_MAX; seen.count != count;) {
        count = seen.count;
        proc_search_descendants(detach_from, &sweep);
    }
    if (recorder->attacher.longest_ns)
        say("detached, which held %s for %s", seen.count > 1 ? "each process" : "it",
            text_duration(recorder->attacher.longest_ns).text);
}

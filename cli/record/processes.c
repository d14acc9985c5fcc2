// The recorder works in rounds, on one thread. Each one:
//
//   1. notes which mailboxes hold requests;
//   2. looks at each ring's head, then reads both clocks, so all that it saw is older than they;
//   3. drains the rings up to those heads, and finishes the processes that have exited;
//   4. answers the requests of step 1, and so only after all that their askers had written;
//   5. flushes, if that is due.
//
// A thread with a full ring or an open request waits for the next round, so a slow step here is a
// pause in the program.
#include "record/processes.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/monotonic.h"
#include "console/say.h"
#include "record/requests.h"

enum {
    FLUSH_EVERY_NS = 500000000,
    UNFLUSHED_LIMIT_BYTES = 12 << 20,
    STUCK_FLUSH_LIMIT = 10,
    COUNTS_AGE_SHARE = 8
};

void processes_init(struct processes *processes, struct pipeline_context context, struct shm *shm,
                    struct poller *poller, struct programs *programs, struct sampler *sampler)
{
    *processes = (struct processes){.context = context,
                                    .shm = shm,
                                    .poller = poller,
                                    .programs = programs,
                                    .sampler = sampler,
                                    .flushed_ns = context.drain->clock.first.ns};
}

static struct process *find_process(const struct processes *processes, uint32_t id)
{
    VEC_EACH(process, &processes->items)
        if ((*process)->id == id)
            return *process;
    return NULL;
}

void processes_note_exit(struct processes *processes, uint32_t id)
{
    struct process *process = find_process(processes, id);
    if (process && !process->exited_ns)
        process->exited_ns = monotonic_ns();
}

// `found` is its pid, or 0 if /proc does not show it. A forked child is then still traced, but is
// taken to live until the recording ends. The trace has the pid that it sees itself, like its tids.
static uint32_t add_process(struct processes *processes, const struct request *request, pid_t found)
{
    bool confirmed = found;
    pid_t pid = confirmed ? found : (pid_t)request->asker.pid;
    if (!confirmed && !request->process)
        return 0;
    uint32_t parent = request->process <= processes->last_id ? request->process : 0;
    VEC_EACH(entry, &processes->items) {
        struct process *old = *entry;
        if (old->pid == pid && old->identity == request->asker.identity)
            return old->id;
        if (old->pid == pid && confirmed && !old->exited_ns) { // exec has replaced it.
            processes_note_exit(processes, old->id);
            parent = old->id;
        }
    }
    if (processes->last_id == LIMIT_ID)
        return 0;
    struct process *process = NEW(struct process);
    *process = (struct process){
        .context = processes->context,
        .id = ++processes->last_id,
        .pid = pid,
        .identity = request->asker.identity,
        .pidfd = confirmed ? (int)syscall(SYS_pidfd_open, pid, 0) : -1,
        .maps_fd = confirmed ? proc_open_maps(pid) : -1,
    };
    if (process->pidfd >= 0)
        poller_add(processes->poller, process->pidfd,
                   (struct poller_event){POLLER_EXIT, process->id});
    const struct process *forker = find_process(processes, request->process);
    if (process->maps_fd < 0 && forker) // Its modules are most likely still its parent's.
        process->maps_fd = fcntl(forker->maps_fd, F_DUPFD_CLOEXEC, 0);
    process->state.maps.pid = pid;
    if (processes->context.drain->config->has_values)
        maps_read(&process->state.maps, process->maps_fd);
    VEC_PUSH(&processes->items, process);

    AUTO_FREE char *command = confirmed ? proc_command(pid) : NULL;
    log_at(1, "process %d joins%s: %s", pid, parent ? ", after a fork or an exec" : "",
           command ? command : "/proc does not show it");
    if (!processes->sampler)
        registry_add_process(
            &processes->context.store->registry,
            &(struct process_record){.pid = request->asker.pid == PID_UNKNOWN ? (uint32_t)pid
                                                                              : request->asker.pid,
                                     .parent = parent,
                                     .command = command,
                                     .parent_pid = confirmed ? proc_parent(pid) : 0});
    return process->id;
}

static struct reply answer(struct processes *processes, const struct request *request)
{
    if (request->kind == REQUEST_PROCESS) {
        pid_t pid = proc_find_asker(&request->asker);
        bool needs_lead = pid && !processes->shm->settings.use_cpu_ticks;
        return (struct reply){
            .id = add_process(processes, request, pid),
            .clock_lead_ns = needs_lead ? monotonic_lead_ns(pid) - monotonic_lead_ns(getpid()) : 0};
    }
    if (request->kind >= REQUEST_EXEC && request->kind <= REQUEST_STOP)
        return programs_answer(processes->programs, request);
    struct process *process = find_process(processes, request->process);
    return process ? requests_answer(process, request, processes->poller, processes->sampler)
                   : (struct reply){0};
}

// A process can be killed while it holds a mailbox. A live one holds it for microseconds.
static void free_stuck_mailboxes(struct processes *processes)
{
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        struct mailbox *box = &processes->shm->session->mailboxes[i];
        uint32_t state = box->state;
        if (state == MAILBOX_FREE)
            processes->stuck_flushes[i] = 0;
        else if (state > MAILBOX_ANSWERED || ++processes->stuck_flushes[i] > STUCK_FLUSH_LIMIT)
            atomic_compare_exchange_strong(&box->state, &state, MAILBOX_FREE);
    }
}

static void heed_toggles(const struct pipeline_context *context)
{
    context->control->uses_toggles = context->drain->config->allows_toggles;
    if (!context->control->uses_toggles)
        notes_add(context->drain->code->map.notes, 0,
                  "this mode counts every call, so ftrace_start() and ftrace_stop() did nothing");
}

static void drain(struct processes *processes)
{
    struct drain_context *context = processes->context.drain;
    const struct control_state *control = processes->context.control;
    struct session *session = processes->shm->session;
    bool was_disabled = session->is_disabled;
    uint64_t horizon_ticks = clock_ticks(&context->clock);
    VEC_EACH(process, &processes->items)
        process_refresh(*process, processes->shm);
    // Read after the rings: whatever follows a toggle there was written after this was set.
    if (session->has_toggled && !control->uses_toggles)
        heed_toggles(&processes->context);
    clock_update(&context->clock);
    if (processes->sampler)
        sampler_drain(processes->sampler);
    for (size_t i = 0; i < processes->items.count;) {
        struct process *process = processes->items.items[i];
        process_drain(process, horizon_ticks);
        if (!process->exited_ns) {
            i++;
            continue;
        }
        log_at(1, "process %d has exited or been replaced", process->pid);
        processes->items.items[i] = processes->items.items[--processes->items.count];
        process_finish(process, processes->shm);
    }
    // Two threads may have raced to toggle, or the program may have overwritten the flag.
    if (was_disabled && toggles_are_on(&control->toggles) &&
        !processes->context.store->writer.failure && !control->toggles.is_finished) {
        session->is_disabled = 0;
        session->needs_resync = 1;
        context->garbled_count += !control->uses_toggles;
    }
}

uint64_t processes_flush(struct processes *processes, bool with_stacks)
{
    struct drain_context *context = processes->context.drain;
    uint64_t now_ns = processes->flushed_ns = drain_context_now(context);
    // Counts come ever more seldom, or a long run would fill the file with them.
    bool with_counts = now_ns >= processes->counts_due_ns;
    if (with_counts)
        processes->counts_due_ns = now_ns + (now_ns - context->clock.first.ns) / COUNTS_AGE_SHARE;
    if (processes->sampler)
        sampler_flush(processes->sampler, with_counts);
    VEC_EACH(process, &processes->items)
        process_flush(*process, with_stacks, with_counts);
    srcline_write(&context->code->map.srcline, &processes->context.store->writer);
    return now_ns;
}

// Keeps the file at most a moment behind, and bounds the memory that many threads take.
static void flush_if_due(struct processes *processes)
{
    size_t unflushed = 0;
    VEC_EACH(process, &processes->items)
        unflushed += process_unflushed_bytes(*process);
    if (drain_context_now(processes->context.drain) - processes->flushed_ns < FLUSH_EVERY_NS &&
        unflushed < UNFLUSHED_LIMIT_BYTES)
        return;
    processes_flush(processes, false);
    free_stuck_mailboxes(processes);
}

// The open calls end under the old rules, and go on under the new.
void processes_change_rules(struct processes *processes, struct filter_rules *rules)
{
    VEC_EACH(process, &processes->items)
        process_restate(*process, false);
    code_map_swap_rules(&processes->context.drain->code->map, rules);
    VEC_EACH(process, &processes->items)
        process_restate(*process, true);
}

void processes_serve(struct processes *processes)
{
    struct mailbox *boxes = processes->shm->session->mailboxes;
    bool asked[MAILBOX_COUNT];
    for (size_t i = 0; i < MAILBOX_COUNT; i++)
        asked[i] = boxes[i].state == MAILBOX_ASKED;
    drain(processes);
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        if (!asked[i])
            continue;
        struct request request = boxes[i].request;
        boxes[i].reply = answer(processes, &request);
        processes->stuck_flushes[i] = 0;
        boxes[i].state = MAILBOX_ANSWERED; // Publishes the reply to ask() in the runtime.
        futex_wake(&boxes[i].state);
    }
    flush_if_due(processes);
}

static bool is_traced(pid_t pid, const void *shm)
{
    AUTO(fd_close) int maps_fd = proc_open_maps(pid);
    return shm_is_used_by(shm, maps_fd);
}

bool processes_any_alive(const struct processes *processes)
{
    VEC_EACH(process, &processes->items)
        if (shm_is_used_by(processes->shm, (*process)->maps_fd))
            return true;
    return proc_search_descendants(is_traced, processes->shm);
}

void processes_signal(const struct processes *processes, int number, pid_t except)
{
    VEC_EACH(process, &processes->items)
        if ((*process)->pidfd >= 0 && getpgid((*process)->pid) != except)
            syscall(SYS_pidfd_send_signal, (*process)->pidfd, number, NULL, 0);
}

void processes_finish(struct processes *processes)
{
    VEC_EACH(process, &processes->items)
        processes_note_exit(processes, (*process)->id);
    drain(processes);
    vec_fini(&processes->items);
    if (processes->sampler)
        sampler_finish(processes->sampler);
    srcline_finish(&processes->context.drain->code->map.srcline, &processes->context.store->writer);
}

// The recorder works in rounds. Each one:
//
//   1. notes which mailboxes hold requests;
//   2. looks at each ring's head, then reads both clocks, so all that it saw is older than they;
//   3. drains the rings up to those heads, and finishes the processes that have exited;
//   4. answers the requests of step 1, and so only after all that their askers had written;
//   5. flushes, if that is due.
//
// With many threads, most rounds look only at the rings that are marked as ready, and so skip the
// rest of step 3, and step 5.
//
// A thread with a full ring or an open request waits for the next round, so a slow step here is a
// pause in the program.
#include "record/processes.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/monotonic.h"
#include "base/threads.h"
#include "console/say.h"
#include "record/decode/off_cpu.h"
#include "record/requests.h"

enum {
    FLUSH_EVERY_NS = 500000000,
    UNFLUSHED_LIMIT_BYTES = 12 << 20,
    STUCK_FLUSH_LIMIT = 10,
    COUNTS_AGE_SHARE = 8,
    FEW_RINGS = 64,
    SCAN_EVERY_NS = 20000000,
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
    uint64_t jobs = context.drain->config->options.jobs;
    workers_init(&processes->rounds.workers, jobs ? MIN(jobs, cpu_count()) : cpu_count());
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
    process->state.waits.pid = request->asker.pid;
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
    if (!process)
        return (struct reply){0};
    if (request->kind == REQUEST_CHANGES && processes->attacher && process->pidfd >= 0)
        attach_follow(processes->attacher, process->pid);
    struct reply reply = requests_answer(process, request, processes->poller, processes->sampler);
    if (request->kind == REQUEST_RING && reply.size_bytes)
        map_put(&processes->ring_owners, ring_number(reply.offset), process->id);
    return reply;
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

// Once the rings of the round have been looked at.
static void drain_rings(struct processes *processes, bool has_scanned)
{
    struct drain_context *context = processes->context.drain;
    const struct control_state *control = processes->context.control;
    // Read after the rings: whatever follows a toggle there was written after this was set.
    if (processes->shm->session->has_toggled && !control->uses_toggles)
        heed_toggles(&processes->context);
    VEC_EACH(process, &processes->items)
        if (control->uses_toggles || context->config->options.heap || context->joiner)
            (*process)->in_order = true;

    (processes->has_scanned ? clock_update : clock_extend)(&context->clock);
    processes->has_scanned = has_scanned;
    rounds_drain(&processes->rounds, processes->context);
}

static bool needs_scan(const struct processes *processes)
{
    size_t ring_count = 0;
    VEC_EACH(process, &processes->items) {
        if ((*process)->in_order || (*process)->exited_ns)
            return true;
        ring_count += (*process)->rings.count;
    }
    return ring_count <= FEW_RINGS || processes->sampler || processes->shm->session->wants_scan ||
           monotonic_ns() >= processes->scan_due_ns;
}

static void drain_ready(struct processes *processes)
{
    for (size_t i = 0; i < READY_RING_COUNT; i++) {
        _Atomic uint32_t *ready = &processes->shm->session->ready_rings[i];
        uint32_t page = *ready ? atomic_exchange(ready, 0) : 0;
        struct process *process =
            page ? find_process(processes, map_get(&processes->ring_owners, page)) : NULL;
        struct thread_ring *ring = process ? process_find_ring(process, page) : NULL;
        if (ring)
            rounds_add(&processes->rounds, process, ring, processes->shm);
    }
    drain_rings(processes, false);
}

static void drain(struct processes *processes)
{
    struct drain_context *context = processes->context.drain;
    const struct control_state *control = processes->context.control;
    struct session *session = processes->shm->session;
    bool was_disabled = session->is_disabled;
    uint64_t horizon_ticks = clock_ticks(&context->clock);
    session->wants_scan = 0;
    for (size_t i = 0; i < READY_RING_COUNT; i++)
        if (session->ready_rings[i])
            session->ready_rings[i] = 0;
    VEC_EACH(process, &processes->items)
        VEC_EACH(ring, &(*process)->rings)
            rounds_add(&processes->rounds, *process, ring, processes->shm);
    drain_rings(processes, true);
    processes->scan_due_ns = context->clock.latest.ns + SCAN_EVERY_NS;
    if (context->ticker)
        ticker_note_events(context->ticker, processes->rounds.event_count,
                           context->clock.latest.ns - context->clock.previous.ns);
    processes->rounds.event_count = 0;
    if (processes->sampler)
        sampler_drain(processes->sampler);
    processes_drain_in_order(&processes->items, horizon_ticks);
    for (size_t i = 0; i < processes->items.count;) {
        struct process *process = processes->items.items[i];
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
        session->needs_resync = 1;
        session->is_disabled = 0;
        context->garbled_count += !control->uses_toggles;
    }
}

static void flush_heap(struct processes *processes)
{
    struct store *store = processes->context.store;
    heap_log_flush(&processes->context.drain->heap_log);
    store->open_heap.count = 0;
    VEC_EACH(process, &processes->items)
        if (store->writer.chunk_buffer)
            ledger_list(&(*process)->state.blocks.ledger, &store->open_heap);
}

static void flush_waits(struct processes *processes, uint64_t now_ns, bool with_counts)
{
    struct joiner *joiner = processes->context.drain->joiner;
    if (!joiner)
        return;
    joiner->log->open.count = 0;
    VEC_EACH(process, &processes->items)
        VEC_EACH(ring, &(*process)->rings)
            if (ring->thread)
                off_cpu_list_open(&ring->thread->decoder, now_ns, &joiner->log->open);
    wait_log_flush(joiner->log);
    if (with_counts)
        object_names_write_counts(&joiner->names);
    if (joiner->log->has_folded)
        notes_add(processes->context.drain->code->map.notes, 0,
                  "there were too many different waits to sum up, so some lack their threads, "
                  "objects and wakers");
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
    processes->context.store->off_cpu.count = 0;
    VEC_EACH(process, &processes->items)
        process_flush(*process, with_stacks, with_counts);
    flush_waits(processes, now_ns, with_counts || with_stacks);
    flush_heap(processes);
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
    if (processes->context.drain->paths)
        call_paths_refilter(processes->context.drain->paths);
    VEC_EACH(process, &processes->items)
        process_restate(*process, true);
}

static void serve(struct processes *processes, bool scans)
{
    struct mailbox *boxes = processes->shm->session->mailboxes;
    bool asked[MAILBOX_COUNT];
    for (size_t i = 0; i < MAILBOX_COUNT; i++)
        asked[i] = boxes[i].state == MAILBOX_ASKED;
    scans |= needs_scan(processes);
    if (!scans)
        drain_ready(processes);
    scans |= needs_scan(processes); // Order may have begun to matter.
    if (scans)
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
    if (scans)
        flush_if_due(processes);
}

void processes_serve(struct processes *processes)
{
    serve(processes, true);
}

void processes_serve_ready(struct processes *processes)
{
    serve(processes, false);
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
    flush_waits(processes, 0, true);
    flush_heap(processes);
    vec_fini(&processes->items);
    map_fini(&processes->ring_owners);
    rounds_fini(&processes->rounds);
    if (processes->sampler)
        sampler_finish(processes->sampler);
    srcline_finish(&processes->context.drain->code->map.srcline, &processes->context.store->writer);
}

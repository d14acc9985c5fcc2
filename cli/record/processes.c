#include "record/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/progress.h"
#include "record/sampler.h"

enum {
    FLUSH_EVERY_NS = 500000000,
    UNFLUSHED_LIMIT_BYTES = 12 << 20,
    STUCK_FLUSH_LIMIT = 10,
    SUMS_AGE_SHARE = 8
};

static struct image *find_image(const struct processes *processes, uint32_t id)
{
    VEC_EACH(image, &processes->images)
        if ((*image)->id == id)
            return *image;
    return NULL;
}

void processes_note_exit(struct processes *processes, uint32_t id)
{
    struct image *image = find_image(processes, id);
    if (image && !image->exited_ns)
        image->exited_ns = monotonic_ns();
}

// A process in a pid namespace of its own gives an id that means nothing here. It is still traced,
// but is taken to live until the recording ends.
static uint32_t add_image(struct processes *processes, const struct request *request)
{
    pid_t pid = (pid_t)request->join.pid;
    bool confirmed = proc_is_descendant(pid);
    uint32_t parent = request->image <= processes->last_id ? request->image : 0;
    VEC_EACH(entry, &processes->images) {
        struct image *old = *entry;
        if (old->pid == pid && old->identity == request->join.identity)
            return old->id;
        if (old->pid == pid && confirmed && !old->exited_ns) { // exec has replaced it.
            processes_note_exit(processes, old->id);
            parent = old->id;
        }
    }
    if (processes->last_id == LIMIT_ID)
        return 0;
    struct image *image = NEW(struct image);
    *image = (struct image){
        .id = ++processes->last_id,
        .pid = pid,
        .identity = request->join.identity,
        .pidfd = confirmed ? (int)syscall(SYS_pidfd_open, pid, 0) : -1,
        .maps_fd = confirmed ? proc_open_maps(pid) : -1,
    };
    if (image->pidfd >= 0)
        watch_add(processes->watch, image->pidfd, (struct watch_event){WATCH_EXIT, image->id});
    const struct image *forker = find_image(processes, request->image);
    if (image->maps_fd < 0 && forker) // Its modules are most likely still its parent's.
        image->maps_fd = fcntl(forker->maps_fd, F_DUPFD_CLOEXEC, 0);
    image->commons.space.pid = pid;
    if (processes->pipeline->probes.extent.size_bytes)
        space_read_maps(&image->commons.space, image->maps_fd);
    VEC_PUSH(&processes->images, image);

    if (processes->pipeline->sampler)
        return image->id;
    AUTO(free_pointer) char *command = confirmed ? proc_command(pid) : NULL;
    uint64_t parent_pid = confirmed ? proc_parent(pid) : 0;
    writer_record(&processes->pipeline->writer, RECORD_PROCESS, image->id,
                  &(struct process_record){pid, parent, command, parent_pid});
    return image->id;
}

static struct extent add_ring(struct processes *processes, struct image *image, uint64_t full)
{
    VEC_EACH(stream, &image->streams)
        if ((*stream)->extent.offset == full)
            return stream_grow(*stream, processes->arena);
    struct stream *stream = full ? NULL : stream_new(processes->arena);
    if (!stream)
        return (struct extent){0};
    VEC_PUSH(&image->streams, stream);
    return stream->extent;
}

// The thread's id is only its own word, and may be that of a stranger.
static void follow_switches(struct processes *processes, const struct image *image,
                            struct task *task)
{
    bool is_known = image->pidfd >= 0 && proc_has_thread(image->pid, (pid_t)task->tid);
    int fd = task_follow_switches(task, is_known ? 0 : ESRCH);
    if (fd >= 0)
        watch_add(processes->watch, fd, (struct watch_event){WATCH_PERF_RING, 0});
}

// About the modules of an image, and their functions.
static struct reply answer_on_code(struct pipeline *pipeline, struct image *image,
                                   const struct request *request)
{
    struct catalog *catalog = &pipeline->catalog;
    struct mapping mapping;
    if (!proc_find_mapping(image->maps_fd, request->address, &mapping))
        return (struct reply){0};
    if (request->kind == REQUEST_PATCHES &&
        (!mapping.inode || !patcher_considers(&catalog->patcher, mapping.path))) {
        free(mapping.path);
        return (struct reply){0};
    }
    struct code_module *module = catalog_module(catalog, image->pid, &mapping);
    if (request->kind == REQUEST_MODULE && pipeline->probes.extent.size_bytes)
        space_map(&image->commons.space, mapping);
    free(TAKE(mapping.path));
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION)
        return catalog_answer(catalog, module, &mapping, request);
    if (request->kind == REQUEST_EXECUTABLE)
        image->loaded.count = 0;
    if (!module->binary || !mapping.inode)
        return (struct reply){0};
    if (request->kind == REQUEST_EXECUTABLE || request->kind == REQUEST_LIBRARY) {
        VEC_PUSH(&image->loaded, module);
        return (struct reply){0};
    }
    struct extent found = request->kind == REQUEST_PATCHES
                              ? module->patches
                              : libcalls_find(&pipeline->libcalls, catalog, &image->loaded, module);
    return (struct reply){.offset = found.offset, .size_bytes = found.size_bytes};
}

static struct reply answer_name(struct pipeline *pipeline, const struct request *request)
{
    enum function_kind kind = request->named.kind;
    AUTO(free_pointer) char *name = string_slice(request->named.text, sizeof request->named.text);
    uint32_t id = kind >= FUNCTION_SPAN && kind <= FUNCTION_REAL
                      ? catalog_named(&pipeline->catalog, kind, name)
                      : 0;
    if (id && kind >= FUNCTION_VALUE)
        probes_add_number(&pipeline->probes, &pipeline->catalog, id);
    return (struct reply){.id = id, .action = pipeline->catalog.rules.actions.items[id]};
}

static struct reply answer(struct processes *processes, const struct request *request)
{
    if (request->kind == REQUEST_IMAGE)
        return (struct reply){.id = add_image(processes, request)};
    struct image *image = find_image(processes, request->image);
    if (!image)
        return (struct reply){0};
    if (request->kind == REQUEST_RING) {
        struct extent ring = add_ring(processes, image, request->ring.full);
        return (struct reply){.offset = ring.offset, .size_bytes = ring.size_bytes};
    }
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION ||
        request->kind >= REQUEST_EXECUTABLE)
        return answer_on_code(processes->pipeline, image, request);
    if (request->kind == REQUEST_NAME)
        return answer_name(processes->pipeline, request);
    if (request->kind == REQUEST_PROBE)
        return (struct reply){.id = probes_answer(&processes->pipeline->probes,
                                                  &processes->pipeline->catalog, request->number)};
    if (request->kind == REQUEST_WATCHED)
        return (struct reply){
            .start = meters_locate(&processes->pipeline->meters, request->number, image->maps_fd)};
    struct task *task = image_find_task(image, request->number);
    if (task && request->kind == REQUEST_TALLY) {
        struct extent table = task_add_tally(task, request->tally.bits);
        return (struct reply){.offset = table.offset, .size_bytes = table.size_bytes};
    }
    if (task && request->kind == REQUEST_RENAME)
        task_set_name(task, request->rename.name);
    if (task && request->kind == REQUEST_SWITCHES && processes->arena->settings.follows_switches)
        follow_switches(processes, image, task);
    return (struct reply){0};
}

// A process can be killed while it holds a mailbox. A live one holds it for microseconds.
static void free_stuck_mailboxes(struct processes *processes)
{
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        struct mailbox *box = &processes->arena->session->mailboxes[i];
        uint32_t state = box->state;
        if (state == MAILBOX_FREE)
            processes->stuck_flushes[i] = 0;
        else if (state > MAILBOX_ANSWERED || ++processes->stuck_flushes[i] > STUCK_FLUSH_LIMIT)
            atomic_compare_exchange_strong(&box->state, &state, MAILBOX_FREE);
    }
}

static void heed_turns(struct pipeline *pipeline)
{
    pipeline->may_turn = !pipeline->catalog.common_action && !pipeline->brevity.limit_ns;
    if (!pipeline->may_turn)
        notes_add(pipeline->catalog.notes, 0,
                  "this mode counts every call, so ftrace_start() and ftrace_stop() did nothing");
}

static void drain(struct processes *processes)
{
    struct pipeline *pipeline = processes->pipeline;
    struct session *session = processes->arena->session;
    bool was_asleep = session->is_asleep;
    uint64_t horizon_ticks = clock_ticks(&pipeline->clock);
    VEC_EACH(image, &processes->images)
        image_refresh(*image, pipeline, processes->arena);
    // Read after the rings: any cell there that follows a turn was written after this was set.
    if (session->has_turned && !pipeline->may_turn)
        heed_turns(pipeline);
    clock_update(&pipeline->clock);
    if (pipeline->sampler)
        sampler_drain(pipeline->sampler);
    for (size_t i = 0; i < processes->images.count;) {
        struct image *image = processes->images.items[i];
        image_drain(image, pipeline, horizon_ticks);
        if (!image->exited_ns) {
            i++;
            continue;
        }
        processes->unmatched_returns += image->commons.stacks.unmatched_returns;
        processes->unmatched_span_ends += image->commons.stacks.unmatched_span_ends;
        processes->images.items[i] = processes->images.items[--processes->images.count];
        image_finish(image, pipeline, image->exited_ns);
    }
    // Two threads may have raced to turn, or the program may have overwritten the flag.
    if (was_asleep && pipeline->turns.times_ns.count % 2 == 0 && !pipeline->writer.failure &&
        !pipeline->turns.is_finished) {
        session->is_asleep = 0;
        session->is_disturbed = 1;
        pipeline->garbled_cells += !pipeline->may_turn;
    }
}

uint64_t processes_flush(struct processes *processes, bool with_stacks)
{
    struct pipeline *pipeline = processes->pipeline;
    uint64_t now_ns = pipeline->clock.previous.ns; // Everything before this has been drained.
    processes->flushed_ns = now_ns;
    // Sums come ever more seldom, or a long run would fill the file with them.
    pipeline->sums_are_due = now_ns >= processes->sums_due_ns;
    if (pipeline->sums_are_due)
        processes->sums_due_ns = now_ns + (now_ns - pipeline->clock.first.ns) / SUMS_AGE_SHARE;
    if (pipeline->sampler)
        sampler_flush(pipeline->sampler, pipeline->sums_are_due);
    VEC_EACH(image, &processes->images)
        image_flush(*image, with_stacks);
    locator_write(&pipeline->catalog.locator, &pipeline->writer);
    if (!pipeline->writer.backlog)
        writer_record(&pipeline->writer, RECORD_CHECKPOINT, 0,
                      &(struct end_record){.time_ns = now_ns});
    writer_flush_records(&pipeline->writer);
    return now_ns;
}

// Keeps the file at most a moment behind, and bounds the memory that many threads take.
static void flush_if_due(struct processes *processes)
{
    size_t unflushed = 0;
    VEC_EACH(image, &processes->images)
        unflushed += image_unflushed_bytes(*image);
    if (processes->pipeline->clock.previous.ns - processes->flushed_ns < FLUSH_EVERY_NS &&
        unflushed < UNFLUSHED_LIMIT_BYTES)
        return;
    processes_flush(processes, false);
    free_stuck_mailboxes(processes);
}

// The open calls end under the old rules, and go on under the new.
void processes_change_rules(struct processes *processes, struct filter_rules *rules)
{
    VEC_EACH(image, &processes->images)
        image_restate(*image, false);
    catalog_swap_rules(&processes->pipeline->catalog, rules);
    VEC_EACH(image, &processes->images)
        image_restate(*image, true);
}

// Requests are picked up before the drain, so each is answered after all that its asker wrote.
void processes_serve(struct processes *processes)
{
    struct mailbox *boxes = processes->arena->session->mailboxes;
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

void processes_signal(const struct processes *processes, int number, pid_t except)
{
    VEC_EACH(image, &processes->images)
        if ((*image)->pidfd >= 0 && getpgid((*image)->pid) != except)
            syscall(SYS_pidfd_send_signal, (*image)->pidfd, number, NULL, 0);
}

void processes_finish(struct processes *processes)
{
    VEC_EACH(image, &processes->images)
        processes_note_exit(processes, (*image)->id);
    drain(processes);
    vec_fini(&processes->images);
    if (processes->pipeline->sampler)
        sampler_finish(processes->pipeline->sampler);
    locator_finish(&processes->pipeline->catalog.locator, &processes->pipeline->writer);
}

#include "record/processes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/progress.h"
#include "record/requests.h"
#include "record/sample/sampler.h"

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

static struct reply answer(struct processes *processes, const struct request *request)
{
    if (request->kind == REQUEST_IMAGE)
        return (struct reply){.id = add_image(processes, request)};
    struct image *image = find_image(processes, request->image);
    return image ? requests_answer(processes, image, request) : (struct reply){0};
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

#include "record/process.h"

#include "base/heap.h"
#include "record/decode/waits.h"

enum { BATCH_EVENTS = 256, RELEASE_EVERY_BATCHES = 32 };

void process_refresh(struct process *process, struct pipeline *pipeline, struct shm *shm)
{
    VEC_EACH(reader, &process->readers) {
        pipeline->garbled_count += !ring_reader_refresh(*reader, shm, process->exited_ns != 0);
        if ((*reader)->thread)
            waits_collect((*reader)->thread, (*reader)->head == (*reader)->consumed);
    }
}

static void change_thread(struct process *process, struct pipeline *pipeline,
                          struct ring_reader *reader, uint32_t tid)
{
    if (reader->thread && reader->thread->tid == tid)
        return;
    if (reader->thread)
        thread_finish(reader->thread, 0);
    reader->thread = thread_new(pipeline, &process->state, process->id, tid);
}

// Consumes raw events that have been peeked. False if it stopped because order has begun to matter.
static bool take_events(struct process *process, struct pipeline *pipeline,
                        struct ring_reader *reader, const struct raw_event *raw_events,
                        size_t count)
{
    for (size_t at = 0; at < count;) {
        size_t taken = 1;
        if (raw_kind(raw_events[at]) == RAW_THREAD)
            change_thread(process, pipeline, reader, raw_events[at].body);
        else if (reader->thread)
            taken = thread_take(reader->thread, raw_events + at, count - at, process->in_order);
        else
            pipeline->garbled_count++;
        if (!taken) {
            process->in_order = true;
            return false;
        }
        at += taken;
        reader->consumed += taken;
    }
    return true;
}

static void drain_freely(struct process *process, struct pipeline *pipeline,
                         struct ring_reader *reader)
{
    struct raw_event raw_events[BATCH_EVENTS];
    for (size_t batch = 1;; batch++) {
        size_t count = ring_reader_peek(reader, raw_events, BATCH_EVENTS);
        if (!count || !take_events(process, pipeline, reader, raw_events, count))
            return;
        if (batch % RELEASE_EVERY_BATCHES == 0)
            ring_reader_release(reader);
    }
}

// A key that rises with time. A raw event from the future is garbage, and must not hold up its
// ring.
static uint64_t order_of(const struct pipeline *pipeline, uint64_t raw_head)
{
    int64_t age = clock_age(pipeline->clock.latest.ticks, raw_head);
    return age < 0 ? 0 : INT64_MAX - age;
}

// Takes a ring reader's raw events up to `last`. Returns the key of the next one, or UINT64_MAX.
static uint64_t drain_up_to(struct process *process, struct pipeline *pipeline,
                            struct ring_reader *reader, uint64_t last)
{
    struct raw_event raw_events[BATCH_EVENTS];
    for (size_t limit = 4;; limit = MIN(2 * limit, BATCH_EVENTS)) {
        size_t count = ring_reader_peek(reader, raw_events, limit);
        size_t due = 0;
        while (due < count && order_of(pipeline, raw_events[due].head) <= last)
            due++;
        take_events(process, pipeline, reader, raw_events, due);
        if (due < count || !count)
            return count ? order_of(pipeline, raw_events[due].head) : UINT64_MAX;
    }
}

static void drain_in_order(struct process *process, struct pipeline *pipeline, uint64_t horizon)
{
    AUTO(heap_fini) struct heap waiting = {0};
    for (size_t i = 0; i < process->readers.count; i++)
        if (process->readers.items[i]->consumed != process->readers.items[i]->head)
            heap_push(&waiting, 0, i);
    while (waiting.entries.count && waiting.entries.items[0].key <= horizon) {
        size_t index = waiting.entries.items[0].item;
        heap_pop(&waiting);
        uint64_t last =
            waiting.entries.count ? MIN(waiting.entries.items[0].key, horizon) : horizon;
        heap_push(&waiting, drain_up_to(process, pipeline, process->readers.items[index], last),
                  index);
    }
}

void process_drain(struct process *process, struct pipeline *pipeline, uint64_t horizon_ticks)
{
    process->in_order |= pipeline->allows_toggles || pipeline->counts_heap;
    VEC_EACH(reader, &process->readers)
        if (!process->in_order)
            drain_freely(process, pipeline, *reader);
    if (process->in_order)
        drain_in_order(process, pipeline,
                       process->exited_ns ? INT64_MAX
                                          : order_of(pipeline, horizon_ticks << RAW_TICKS_SHIFT));
    VEC_EACH(reader, &process->readers)
        ring_reader_release(*reader);
}

struct thread *process_find_thread(const struct process *process, uint32_t tid)
{
    VEC_EACH(reader, &process->readers)
        if ((*reader)->thread && (*reader)->thread->tid == tid)
            return (*reader)->thread;
    return NULL;
}

size_t process_unflushed_bytes(const struct process *process)
{
    size_t size = 0;
    VEC_EACH(reader, &process->readers)
        for (int kind = 0; (*reader)->thread && kind < STREAM_KIND_COUNT; kind++)
            size += (*reader)->thread->encoder.streams[kind].count;
    return size;
}

void process_flush(struct process *process, bool with_stacks)
{
    VEC_EACH(reader, &process->readers) {
        if ((*reader)->thread && with_stacks)
            encoder_touch(&(*reader)->thread->encoder);
        if ((*reader)->thread)
            thread_flush((*reader)->thread);
    }
}

void process_restate(struct process *process, bool opens)
{
    VEC_EACH(reader, &process->readers)
        if ((*reader)->thread)
            thread_restate((*reader)->thread, opens);
}

void process_finish(struct process *process, struct pipeline *pipeline, uint64_t end_ns)
{
    // A thread that announced the end knows its time better than the recorder does.
    bool is_replaced = false;
    VEC_EACH(reader, &process->readers) {
        if ((*reader)->thread && (*reader)->thread->leaving) {
            end_ns = MIN(end_ns, (*reader)->thread->stack.time_ns);
            is_replaced |= (*reader)->thread->leaves_by_exec;
        }
    }
    VEC_EACH(reader, &process->readers) {
        if ((*reader)->thread)
            thread_finish((*reader)->thread, end_ns);
        ring_reader_free(*reader, pipeline->code_map.shm);
    }
    parking_fini(&process->state.stacks.parking);
    vec_fini(&process->state.stacks.members);
    blocks_finish(&process->state.blocks, is_replaced ? NULL : &pipeline->writer);
    maps_fini(&process->state.maps);
    vec_fini(&process->loaded);
    vec_fini(&process->readers);
    fd_close(&process->pidfd);
    fd_close(&process->maps_fd);
    free(process);
}

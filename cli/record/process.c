// Threads are drained each on its own, in long runs, which is fastest. That is wrong once one
// thread's raw events can change the meaning of another's: a coroutine moves between them, one
// turns recording off, or one frees what another allocated, or wakes it. From then on the rings are
// merged by time.
#include "record/process.h"

#include "base/heap.h"
#include "record/pipeline/fused.h"

enum { BATCH_EVENTS = 256, RELEASE_EVERY_EVENTS = 8192 };

struct thread_ring *process_find_ring(const struct process *process, uint32_t page)
{
    uint32_t number = map_get(&process->by_page, page);
    return number ? &process->rings.items[number - 1] : NULL;
}

struct extent process_add_ring(struct process *process, struct shm *shm, uint64_t full)
{
    struct thread_ring *ring = process_find_ring(process, ring_number(full));
    struct thread_ring first = {0};
    if (!full && ring_reader_init(&first.reader, shm)) {
        VEC_PUSH(&process->rings, first);
        ring = &VEC_LAST(&process->rings);
    }
    struct extent extent =
        full && ring ? ring_reader_grow(&ring->reader, shm) : first.reader.extent;
    if (extent.size_bytes)
        map_put(&process->by_page, ring_number(extent.offset), ring - process->rings.items + 1);
    return extent;
}

void process_refresh(struct process *process, struct thread_ring *ring, struct shm *shm)
{
    process->context.drain->garbled_count +=
        !ring_reader_refresh(&ring->reader, shm, process->exited_ns != 0);
    if (ring->thread)
        thread_collect_waits(ring->thread, ring->reader.head == ring->reader.consumed);
}

static void change_thread(struct process *process, struct thread_ring *ring, uint32_t tid)
{
    if (ring->thread && ring->thread->info.tid == tid)
        return;
    LOCKED(&process->context.store->writer);
    if (ring->thread) {
        if (process_find_thread(process, ring->thread->info.tid) == ring->thread)
            map_remove(&process->by_tid, ring->thread->info.tid);
        thread_finish(ring->thread, 0);
    }
    ring->thread = thread_new(process->context, &process->state, process->id, tid);
    map_put(&process->by_tid, tid, ring - process->rings.items + 1);
}

// Consumes raw events that have been peeked, unless order begins to matter.
static void take_events(struct process *process, struct thread_ring *ring,
                        const struct raw_event *raw_events, size_t count)
{
    for (size_t at = 0; at < count;) {
        size_t taken = 1;
        if (raw_kind(raw_events[at]) == RAW_THREAD)
            change_thread(process, ring, raw_events[at].body);
        else if (ring->thread)
            taken = thread_take(ring->thread, raw_events + at, ring_reader_readings(&ring->reader),
                                count - at, process->in_order);
        else
            process->context.drain->garbled_count++;
        if (!taken) {
            process->in_order = true;
            return;
        }
        at += taken;
        ring->reader.consumed += taken;
    }
}

// Where the fused loop stops, the whole pipeline takes over: briefly, unless that goes on
// happening.
void process_drain_ring(struct process *process, struct thread_ring *ring)
{
    enum { FEW_EVENTS = 2, WORTH_FUSING = 16 };
    struct ring_reader *reader = &ring->reader;
    struct raw_event raw_events[BATCH_EVENTS];
    uint64_t released = reader->consumed;
    for (size_t limit = FEW_EVENTS; reader->consumed != reader->head && !process->in_order;) {
        size_t count = RELEASE_EVERY_EVENTS;
        const struct raw_event *view = ring_reader_view(reader, &count);
        size_t fused = ring->thread ? fused_take(&ring->thread->pipeline, view, count) : 0;
        reader->consumed += fused;
        limit = fused >= WORTH_FUSING ? FEW_EVENTS : MIN(2 * limit, BATCH_EVENTS);
        if (fused < count)
            take_events(process, ring, raw_events, ring_reader_peek(reader, raw_events, limit));
        if (reader->consumed - released >= RELEASE_EVERY_EVENTS) {
            ring_reader_release(reader);
            released = reader->consumed;
        }
    }
    ring_reader_release(reader);
}

// A key that rises with time. What is from the future is garbage, and must not hold up its ring.
static uint64_t order_of(const struct process *process, uint64_t raw_head)
{
    int64_t age = clock_age(process->context.drain->clock.latest.ticks, raw_head);
    return age < 0 ? 0 : INT64_MAX - age;
}

// Takes a ring's raw events up to `last`. Returns the key of the next one, or UINT64_MAX.
static uint64_t drain_up_to(struct process *process, struct thread_ring *ring, uint64_t last)
{
    struct raw_event raw_events[BATCH_EVENTS];
    for (size_t limit = 4;; limit = MIN(2 * limit, BATCH_EVENTS)) {
        size_t count = ring_reader_peek(&ring->reader, raw_events, limit);
        size_t due = 0;
        while (due < count && order_of(process, raw_events[due].head) <= last)
            due++;
        take_events(process, ring, raw_events, due);
        if (due < count || !count)
            return count ? order_of(process, raw_events[due].head) : UINT64_MAX;
    }
}

void processes_drain_in_order(const process_vec *processes, uint64_t horizon_ticks)
{
    AUTO(vec_fini) due_ring_vec rings = {0};
    AUTO(heap_fini) struct heap waiting = {0};
    VEC_EACH(process, processes) {
        VEC_EACH(ring, &(*process)->rings) {
            if ((*process)->in_order && ring->reader.consumed != ring->reader.head) {
                heap_push(&waiting, 0, rings.count);
                VEC_PUSH(&rings, {*process, ring});
            }
        }
    }
    while (waiting.entries.count) {
        size_t index = waiting.entries.items[0].item;
        struct due_ring due = rings.items[index];
        uint64_t horizon = due.process->exited_ns
                               ? INT64_MAX
                               : order_of(due.process, horizon_ticks << RAW_TICKS_SHIFT);
        heap_pop(&waiting);
        uint64_t next = drain_up_to(
            due.process, due.ring,
            waiting.entries.count ? MIN(waiting.entries.items[0].key, horizon) : horizon);
        if (next <= horizon)
            heap_push(&waiting, next, index);
        else
            ring_reader_release(&due.ring->reader);
    }
}

struct thread *process_find_thread(const struct process *process, uint32_t tid)
{
    uint32_t number = map_get(&process->by_tid, tid);
    return number ? process->rings.items[number - 1].thread : NULL;
}

size_t process_unflushed_bytes(const struct process *process)
{
    size_t size = 0;
    VEC_EACH(ring, &process->rings)
        for (int kind = 0; ring->thread && kind < STREAM_KIND_COUNT; kind++)
            size += ring->thread->pipeline.sink.encoder.streams[kind].count;
    return size;
}

void process_flush(struct process *process, bool with_stacks, bool with_arc_counts)
{
    VEC_EACH(ring, &process->rings) {
        if (!ring->thread)
            continue;
        if (with_stacks)
            encoder_touch(&ring->thread->pipeline.sink.encoder);
        thread_flush(ring->thread, with_arc_counts);
        thread_tell_off_cpu(ring->thread);
    }
}

void process_restate(struct process *process, bool opens)
{
    VEC_EACH(ring, &process->rings)
        if (ring->thread)
            thread_restate(ring->thread, opens);
}

void process_finish(struct process *process, struct shm *shm)
{
    // A thread that announced the end knows its time better than the recorder does.
    uint64_t end_ns = process->exited_ns;
    bool is_replaced = false;
    VEC_EACH(ring, &process->rings) {
        if (ring->thread && ring->thread->decoder.leaving) {
            end_ns = MIN(end_ns, ring->thread->decoder.stack.time_ns);
            is_replaced |= ring->thread->decoder.leaves_by_exec;
        }
    }
    VEC_EACH(ring, &process->rings) {
        if (ring->thread)
            thread_finish(ring->thread, end_ns);
        ring_reader_fini(&ring->reader, shm);
    }
    process->context.drain->unmatched_returns += process->state.stacks.unmatched_returns;
    process->context.drain->unmatched_span_ends += process->state.stacks.unmatched_span_ends;
    stack_group_fini(&process->state.stacks);
    blocks_finish(&process->state.blocks, is_replaced);
    maps_fini(&process->state.maps);
    process_waits_fini(&process->state.waits);
    vec_fini(&process->loaded);
    vec_fini(&process->rings);
    map_fini(&process->by_page);
    map_fini(&process->by_tid);
    fd_close(&process->pidfd);
    fd_close(&process->maps_fd);
    free(process);
}

#include "record/process.h"

#include "base/heap.h"
#include "record/decode/waits.h"

enum { BATCH_CELLS = 256, RELEASE_EVERY_BATCHES = 32 };

void image_refresh(struct image *image, struct pipeline *pipeline, struct arena *arena)
{
    VEC_EACH(stream, &image->streams) {
        pipeline->garbled_cells += !stream_refresh(*stream, arena, image->exited_ns != 0);
        if ((*stream)->task)
            waits_collect((*stream)->task, (*stream)->head == (*stream)->consumed);
    }
}

static void change_thread(struct image *image, struct pipeline *pipeline, struct stream *stream,
                          uint32_t tid)
{
    if (stream->task && stream->task->tid == tid)
        return;
    if (stream->task)
        task_finish(stream->task, 0);
    stream->task = task_new(pipeline, &image->commons, image->id, tid);
}

// Consumes cells that have been peeked. False if it stopped because order has begun to matter.
static bool take_cells(struct image *image, struct pipeline *pipeline, struct stream *stream,
                       const struct cell *cells, size_t count)
{
    for (size_t at = 0; at < count;) {
        size_t taken = 1;
        if (cell_kind(cells[at]) == CELL_THREAD)
            change_thread(image, pipeline, stream, cells[at].body);
        else if (stream->task)
            taken = task_take(stream->task, cells + at, count - at, image->in_order);
        else
            pipeline->garbled_cells++;
        if (!taken) {
            image->in_order = true;
            return false;
        }
        at += taken;
        stream->consumed += taken;
    }
    return true;
}

static void drain_freely(struct image *image, struct pipeline *pipeline, struct stream *stream)
{
    struct cell cells[BATCH_CELLS];
    for (size_t batch = 1;; batch++) {
        size_t count = stream_peek(stream, cells, BATCH_CELLS);
        if (!count || !take_cells(image, pipeline, stream, cells, count))
            return;
        if (batch % RELEASE_EVERY_BATCHES == 0)
            stream_release(stream);
    }
}

// A key that rises with time. A cell from the future is garbage, and must not hold up its ring.
static uint64_t order_of(const struct pipeline *pipeline, uint64_t cell_head)
{
    int64_t age = clock_age(pipeline->clock.latest.ticks, cell_head);
    return age < 0 ? 0 : INT64_MAX - age;
}

// Takes a stream's cells up to `last`. Returns the key of the next one, or UINT64_MAX.
static uint64_t drain_up_to(struct image *image, struct pipeline *pipeline, struct stream *stream,
                            uint64_t last)
{
    struct cell cells[BATCH_CELLS];
    for (size_t limit = 4;; limit = MIN(2 * limit, BATCH_CELLS)) {
        size_t count = stream_peek(stream, cells, limit);
        size_t due = 0;
        while (due < count && order_of(pipeline, cells[due].head) <= last)
            due++;
        take_cells(image, pipeline, stream, cells, due);
        if (due < count || !count)
            return count ? order_of(pipeline, cells[due].head) : UINT64_MAX;
    }
}

static void drain_in_order(struct image *image, struct pipeline *pipeline, uint64_t horizon)
{
    AUTO(heap_fini) struct heap waiting = {0};
    for (size_t i = 0; i < image->streams.count; i++)
        if (image->streams.items[i]->consumed != image->streams.items[i]->head)
            heap_push(&waiting, 0, i);
    while (waiting.entries.count && waiting.entries.items[0].key <= horizon) {
        size_t index = waiting.entries.items[0].item;
        heap_pop(&waiting);
        uint64_t last =
            waiting.entries.count ? MIN(waiting.entries.items[0].key, horizon) : horizon;
        heap_push(&waiting, drain_up_to(image, pipeline, image->streams.items[index], last), index);
    }
}

void image_drain(struct image *image, struct pipeline *pipeline, uint64_t horizon_ticks)
{
    image->in_order |= pipeline->may_turn || pipeline->counts_heap;
    VEC_EACH(stream, &image->streams)
        if (!image->in_order)
            drain_freely(image, pipeline, *stream);
    if (image->in_order)
        drain_in_order(image, pipeline,
                       image->exited_ns ? INT64_MAX
                                        : order_of(pipeline, horizon_ticks << CELL_TICKS_SHIFT));
    VEC_EACH(stream, &image->streams)
        stream_release(*stream);
}

struct task *image_find_task(const struct image *image, uint32_t tid)
{
    VEC_EACH(stream, &image->streams)
        if ((*stream)->task && (*stream)->task->tid == tid)
            return (*stream)->task;
    return NULL;
}

size_t image_unflushed_bytes(const struct image *image)
{
    size_t size = 0;
    VEC_EACH(stream, &image->streams)
        for (int kind = 0; (*stream)->task && kind < STREAM_KIND_COUNT; kind++)
            size += (*stream)->task->encoder.streams[kind].count;
    return size;
}

void image_flush(struct image *image, bool with_stacks)
{
    VEC_EACH(stream, &image->streams) {
        if ((*stream)->task && with_stacks)
            encoder_touch(&(*stream)->task->encoder);
        if ((*stream)->task)
            task_flush((*stream)->task);
    }
}

void image_restate(struct image *image, bool opens)
{
    VEC_EACH(stream, &image->streams)
        if ((*stream)->task)
            task_restate((*stream)->task, opens);
}

void image_finish(struct image *image, struct pipeline *pipeline, uint64_t end_ns)
{
    // A thread that announced the end knows its time better than the recorder does.
    bool is_replaced = false;
    VEC_EACH(stream, &image->streams) {
        if ((*stream)->task && (*stream)->task->leaving) {
            end_ns = MIN(end_ns, (*stream)->task->stack.time_ns);
            is_replaced |= (*stream)->task->leaves_by_exec;
        }
    }
    VEC_EACH(stream, &image->streams) {
        if ((*stream)->task)
            task_finish((*stream)->task, end_ns);
        stream_free(*stream, pipeline->catalog.arena);
    }
    parking_fini(&image->commons.stacks.parking);
    vec_fini(&image->commons.stacks.members);
    blocks_finish(&image->commons.blocks, is_replaced ? NULL : &pipeline->writer);
    space_fini(&image->commons.space);
    vec_fini(&image->loaded);
    vec_fini(&image->streams);
    fd_close(&image->pidfd);
    fd_close(&image->maps_fd);
    free(image);
}

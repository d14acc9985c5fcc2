#include "record/shm/ring_reader.h"

// A ring starts small, since most threads do little. One that fills gets the largest size that
// keeps all rings together within the budget, but at least the medium one.
enum {
    LARGE_CELLS = 1 << 17,
    MEDIUM_CELLS = 1 << 12,
    BUDGET_BYTES = 40 << 20,
};

static struct extent take_ring(struct arena *arena, uint64_t cell_count)
{
    return arena_take(arena, SESSION_PAGE_BYTES + cell_count * sizeof(struct cell));
}

static struct ring *ring_in(const struct arena *arena, struct extent extent)
{
    return (struct ring *)(arena->base + extent.offset);
}

static void use_ring(struct stream *stream, const struct arena *arena, struct extent extent)
{
    stream->extent = extent;
    stream->ring = ring_in(arena, extent);
    stream->cell_count = ring_cell_count(extent.size_bytes);
    stream->consumed = stream->head = 0;
}

struct stream *stream_new(struct arena *arena)
{
    struct extent extent = take_ring(arena, RING_MIN_CELLS);
    if (!extent.size_bytes)
        return NULL;
    struct stream *stream = NEW(struct stream);
    use_ring(stream, arena, extent);
    return stream;
}

void stream_free(struct stream *stream, struct arena *arena)
{
    arena_give_back(arena, stream->extent);
    arena_give_back(arena, stream->successor);
    arena_give_back(arena, stream->outgrown);
    free(stream);
}

struct extent stream_grow(struct stream *stream, struct arena *arena)
{
    if (stream->successor.size_bytes || stream->outgrown.size_bytes)
        return (struct extent){0};
    // Under a limit on file size the arena is small, and new threads need their share.
    uint64_t budget = MIN(BUDGET_BYTES, arena->size_bytes / 2);
    uint64_t cell_count = LARGE_CELLS;
    while (cell_count > MEDIUM_CELLS &&
           arena->used_bytes + cell_count * sizeof(struct cell) > budget)
        cell_count /= 2;
    if (arena->used_bytes < arena->size_bytes / 2)
        stream->successor = take_ring(arena, cell_count);
    return stream->successor;
}

bool stream_refresh(struct stream *stream, struct arena *arena, bool final)
{
    // The old ring was full, and so was drained, before the new one was offered.
    if (stream->successor.size_bytes && ring_in(arena, stream->successor)->head &&
        stream->ring->head == stream->consumed) {
        stream->outgrown = stream->extent;
        use_ring(stream, arena, stream->successor);
        stream->successor = (struct extent){0};
    }
    // Pairs with the move of the head in the runtime's emit.h: cells below it are whole.
    uint64_t head = stream->ring->head;
    if (head - stream->consumed > stream->cell_count) {
        stream->consumed = stream->head = head;
        return false;
    }
    // A thread may die between swapping a cell in and moving the head.
    uint64_t stamp =
        final ? stream->ring->cells[head % stream->cell_count].head & CELL_STAMP_MASK : 0;
    stream->head = head + (stamp == cell_lap_stamp(head, stream->cell_count));
    return true;
}

size_t stream_peek(const struct stream *stream, struct cell *cells, size_t limit)
{
    uint64_t start = stream->consumed & (stream->cell_count - 1);
    size_t count = MIN(MIN(limit, stream->head - stream->consumed), stream->cell_count - start);
    memcpy(cells, &stream->ring->cells[start], count * sizeof *cells);
    return count;
}

void stream_release(struct stream *stream)
{
    struct ring *ring = stream->ring;
    // Pairs with wait_for_room() in the runtime: either it sees the room, or this sees its flag.
    if (ring->consumed != stream->consumed)
        ring->consumed = stream->consumed;
    if (ring->waiting && atomic_exchange(&ring->waiting, 0))
        futex_wake(&ring->waiting);
}

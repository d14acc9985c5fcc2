#include "record/shm/ring_reader.h"

// A ring starts small, since most threads do little. One that fills gets the largest size that
// keeps all rings together within the budget, but at least the medium one.
enum {
    LARGE_EVENTS = 1 << 17,
    MEDIUM_EVENTS = 1 << 12,
    BUDGET_BYTES = 40 << 20,
};

static struct extent take_ring(struct shm *shm, uint64_t capacity)
{
    return shm_take(shm, sizeof(struct ring) + capacity * ring_event_bytes(&shm->settings));
}

static struct ring *ring_in(const struct shm *shm, struct extent extent)
{
    return (struct ring *)(shm->base + extent.offset);
}

static void use_ring(struct ring_reader *reader, const struct shm *shm, struct extent extent)
{
    reader->extent = extent;
    reader->ring = ring_in(shm, extent);
    reader->capacity = ring_capacity(extent.size_bytes, &shm->settings);
    reader->reading_count = shm->settings.reading_count;
    reader->consumed = reader->head = 0;
}

bool ring_reader_init(struct ring_reader *reader, struct shm *shm)
{
    *reader = (struct ring_reader){0};
    use_ring(reader, shm, take_ring(shm, RING_MIN_EVENTS));
    return reader->extent.size_bytes;
}

void ring_reader_fini(struct ring_reader *reader, struct shm *shm)
{
    shm_give_back(shm, reader->extent);
    shm_give_back(shm, reader->successor);
    shm_give_back(shm, reader->outgrown);
}

struct extent ring_reader_grow(struct ring_reader *reader, struct shm *shm)
{
    if (reader->successor.size_bytes || reader->outgrown.size_bytes)
        return (struct extent){0};
    // Under a limit on file size the shared memory is small, and new threads need their share.
    uint64_t budget = MIN(BUDGET_BYTES, shm->size_bytes / 2);
    uint64_t capacity = LARGE_EVENTS;
    while (capacity > MEDIUM_EVENTS &&
           shm->used_bytes + capacity * ring_event_bytes(&shm->settings) > budget)
        capacity /= 2;
    if (shm->used_bytes < shm->size_bytes / 2)
        reader->successor = take_ring(shm, capacity);
    return reader->successor;
}

bool ring_reader_refresh(struct ring_reader *reader, struct shm *shm, bool final)
{
    // The old ring was full, and so was drained, before the new one was offered.
    if (reader->successor.size_bytes && ring_in(shm, reader->successor)->head &&
        reader->ring->head == reader->consumed) {
        reader->outgrown = reader->extent;
        use_ring(reader, shm, reader->successor);
        reader->successor = (struct extent){0};
    }
    // Pairs with the move of the head in the runtime's emit.h: raw events below it are whole.
    uint64_t head = reader->ring->head;
    if (head - reader->consumed > reader->capacity) {
        reader->consumed = reader->head = head;
        return false;
    }
    // A thread may die between swapping a raw event in and moving the head.
    uint64_t stamp =
        final ? reader->ring->raw_events[head % reader->capacity].head & RAW_STAMP_MASK : 0;
    reader->head = head + (stamp == raw_lap_stamp(head, reader->capacity));
    return true;
}

const struct raw_event *ring_reader_view(const struct ring_reader *reader, size_t *count)
{
    uint64_t start = reader->consumed & (reader->capacity - 1);
    *count = MIN(MIN(*count, reader->head - reader->consumed), reader->capacity - start);
    return &reader->ring->raw_events[start];
}

const volatile uint64_t *ring_reader_readings(const struct ring_reader *reader)
{
    return ring_readings(reader->ring, reader->capacity) +
           (reader->consumed & (reader->capacity - 1)) * reader->reading_count;
}

size_t ring_reader_peek(const struct ring_reader *reader, struct raw_event *raw_events,
                        size_t limit)
{
    const struct raw_event *view = ring_reader_view(reader, &limit);
    memcpy(raw_events, view, limit * sizeof *raw_events);
    return limit;
}

void ring_reader_release(struct ring_reader *reader)
{
    struct ring *ring = reader->ring;
    // Pairs with wait_for_room() in the runtime: either it sees the room, or this sees its flag.
    if (ring->consumed != reader->consumed)
        ring->consumed = reader->consumed;
    if (ring->waiting && atomic_exchange(&ring->waiting, 0))
        futex_wake(&ring->waiting);
}

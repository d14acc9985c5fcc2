// The reading end of a ring, which one thread after another writes to. Nothing in it is trusted.
#pragma once

#include "record/shm/shm.h"

struct ring_reader {
    struct extent extent;
    struct extent successor; // A larger ring that the thread has been offered.
    struct extent outgrown;
    struct ring *ring;
    uint64_t capacity;
    size_t reading_count;
    uint64_t consumed;
    uint64_t head; // As of ring_reader_refresh().
};

// False if there is no room.
bool ring_reader_init(struct ring_reader *reader, struct shm *shm);
void ring_reader_fini(struct ring_reader *reader, struct shm *shm);

// Offers a larger ring. Its size is 0 if there is no room.
struct extent ring_reader_grow(struct ring_reader *reader, struct shm *shm);

// Looks at how far the thread has written. `final` says that it is dead. Returns false if raw
// events were lost because the ring's head was overwritten.
bool ring_reader_refresh(struct ring_reader *reader, struct shm *shm, bool final);

// The next raw events where they lie, and may still change. Lowers `*count` to how many there are.
const struct raw_event *ring_reader_view(const struct ring_reader *reader, size_t *count);

// The readings of those.
const volatile uint64_t *ring_reader_readings(const struct ring_reader *reader);

// Copies up to `limit` of the next raw events, without consuming them.
size_t ring_reader_peek(const struct ring_reader *reader, struct raw_event *raw_events,
                        size_t limit);

// Lets the thread write over the consumed raw events.
void ring_reader_release(struct ring_reader *reader);

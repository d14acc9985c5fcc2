// The reading end of a ring, which one thread after another writes to. Nothing in it is trusted.
#pragma once

#include "record/shm/shm.h"

struct stream {
    struct extent extent;
    struct extent successor; // A larger ring that the thread has been offered.
    struct extent outgrown;
    struct ring *ring;
    uint64_t cell_count;
    uint64_t consumed;
    uint64_t head; // As of stream_refresh().
    struct task *task;
};

// NULL if there is no room.
struct stream *stream_new(struct arena *arena);
void stream_free(struct stream *stream, struct arena *arena);

// Offers a larger ring. Its size is 0 if there is no room.
struct extent stream_grow(struct stream *stream, struct arena *arena);

// Looks at how far the thread has written. `final` says that it is dead. Returns false if cells
// were lost because the ring's head was overwritten.
bool stream_refresh(struct stream *stream, struct arena *arena, bool final);

// Copies up to `limit` of the next cells, without consuming them.
size_t stream_peek(const struct stream *stream, struct cell *cells, size_t limit);

// Lets the thread write over the consumed cells.
void stream_release(struct stream *stream);

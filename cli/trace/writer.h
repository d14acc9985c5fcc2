// Appends to a trace file. After a write fails, the file keeps its whole chunks and gets no more.
#pragma once

#include <pthread.h>

#include "trace/chunk_buffer.h"
#include "trace/records.h"

// What it takes to compress one chunk.
struct packer {
    struct ZSTD_CCtx_s *matcher;
    struct ZSTD_CCtx_s *entropy_coder;
    byte_vec packed;
    byte_vec body;
    byte_vec chunk;
};

struct writer {
    int fd;                            // Borrowed.
    struct chunk_buffer *chunk_buffer; // If there is one, chunks go there and not to the file.
    int failure;                       // An errno.
    uint64_t size_bytes;               // With the part of a chunk that a failed write has left.
    struct tally written;              // In whole chunks.
    struct tally queued;               // In `records`.
    uint64_t paused_ns;
    byte_vec records; // Not yet written.
    byte_vec chunk;
    VEC(struct packer) packers; // Those that are not in use.
    // While several threads are at work: a recursive mutex, for this and all else that they share.
    pthread_mutex_t *lock;
};

static inline pthread_mutex_t *writer_lock(const struct writer *writer)
{
    if (writer->lock)
        pthread_mutex_lock(writer->lock);
    return writer->lock;
}

static inline void writer_unlock(pthread_mutex_t **lock)
{
    if (*lock)
        pthread_mutex_unlock(*lock);
}

// Holds the lock, if there is one, to the end of the block.
#define LOCKED(writer)                                                                             \
    UNUSED AUTO(writer_unlock)                                                                     \
    pthread_mutex_t *lock_ = writer_lock(writer)

// Writes the file's header, unless there is a chunk buffer.
void writer_init(struct writer *writer, int fd, struct chunk_buffer *chunk_buffer);
void writer_fini(struct writer *writer);

// Queues a record. It reaches the file before any later events do.
void writer_record(struct writer *writer, enum record_type type, uint64_t id, const void *record);

void writer_flush_records(struct writer *writer);

// The calls that it has been given, less any that a failure has lost.
static inline uint64_t writer_call_count(const struct writer *writer)
{
    return writer->written.call_count + writer->queued.call_count;
}

void writer_copy_chunk_buffer(struct writer *writer, const struct chunk_buffer *chunk_buffer);

// The only one that takes the lock itself. `paused_ns` is the sum of the chunk's pauses.
void writer_events(struct writer *writer, enum chunk_kind chunk_kind, const struct chunk_info *info,
                   const byte_vec streams[STREAM_KIND_COUNT], uint64_t paused_ns);

// Chunks that are kept in memory, for a trace that is written anew each time it is saved.
#pragma once

#include <ftrace-c/format.h>

#include "base/vec.h"

// What a reader finds in some chunks.
struct tally {
    uint64_t call_count;
    uint64_t sample_count; // These two are of the whole run so far, or 0 if the chunks do not say.
    uint64_t thread_count;
};

static inline void tally_add(struct tally *tally, struct tally later)
{
    tally->call_count += later.call_count;
    tally->sample_count = MAX(tally->sample_count, later.sample_count);
    tally->thread_count = MAX(tally->thread_count, later.thread_count);
}

struct records_end {
    uint64_t offset;
    struct tally tally; // Of the chunk that ends there.
};

struct chunk_buffer {
    uint64_t limit_bytes; // The oldest events go, to stay under it. The newest chunk stays.
    byte_vec records;
    VEC(struct records_end) records_ends;
    struct kept_chunk {
        struct kept_chunk *newer;
        uint64_t end_ns;
        uint32_t call_count;
        uint32_t size_bytes;
        uint8_t bytes[];
    } * oldest, *newest;
    uint64_t event_bytes;
    uint64_t dropped_calls;
    uint64_t whole_from_ns; // No event after this has gone. 0 if none has.
};

static inline void chunk_buffer_init(struct chunk_buffer *buffer, uint64_t limit_bytes)
{
    *buffer = (struct chunk_buffer){.limit_bytes = limit_bytes};
}

// `info` is NULL for records, and only they need a `tally`.
void chunk_buffer_add(struct chunk_buffer *buffer, const byte_vec *chunk,
                      const struct chunk_info *info, struct tally tally);
void chunk_buffer_fini(struct chunk_buffer *buffer);

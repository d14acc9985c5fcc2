// Turns a run of one thread's chunks back into events.
//
// The events always nest, whatever the file holds. Calls that are open at the start are given as
// EVENT_CARRY and those open at the end as EVENT_CUT, and the same goes round a damaged chunk.
#pragma once

#include "base/progress.h"
#include "trace/payloads.h"
#include "trace/trace.h"

// Chunks `first` up to `end` of one thread.
struct chunk_range {
    uint32_t thread;
    uint32_t first;
    uint32_t end;
    bool is_summary; // They are of its summary tree.
    bool is_of_heap; // Or, besides, they stand for the paths that have memory live: see
                     // heap_paths.h.
};

typedef VEC(struct chunk_range) chunk_range_vec;

// What decoders on one core can share.
struct unpacker {
    struct ZSTD_DCtx_s *context;
    byte_vec body;
    struct progress *progress; // Counts chunks. May be NULL.
};

void unpacker_fini(struct unpacker *unpacker);

// Replaces `rows` with those of a chunk of waits or of the heap, or marks it as damaged and returns
// false.
bool unpack_rows(struct unpacker *unpacker, int fd, struct chunk *chunk, byte_vec *rows);

enum { DECODER_BATCH_OPS = 512, LONG_PAUSE_NS = 20000, MOST_PAUSES = 1 << 20 };

// A time for which the tracer held a thread up.
struct pause {
    uint64_t start_ns;
    uint64_t end_ns;
};

typedef VEC(struct pause) pause_vec;

struct decoder {
    struct trace *trace;
    struct unpacker *unpacker;
    struct trace_part part;
    struct chunk *chunks;     // The first of the thread's.
    struct chunk_range range; // What is still to be loaded.
    struct chunk *chunk;      // Being read, or NULL.
    byte_vec streams[STREAM_KIND_COUNT];
    struct cursor operands;
    struct cursor counts;
    struct cursor values;
    struct payloads
        payloads;     // If the trace has values, the owner must follow the events and recycle.
    size_t next_leak; // In the trace's.
    uint64_t counter_values[LIMIT_COUNTERS]; // Since the start of the range.
    pause_vec *pauses; // If the owner sets it, the long ones are appended, up to MOST_PAUSES.
    size_t op_index;
    size_t depth;
    uint64_t time_ns;
    uint64_t run_ns;
};

void decoder_init(struct decoder *decoder, struct trace *trace, struct chunk_range range,
                  struct unpacker *unpacker);
void decoder_fini(struct decoder *decoder);

// Replaces `events` with the next few, perhaps none. False once there are no more.
bool decoder_read(struct decoder *decoder, event_vec *events);

// Then it has no use for its streams.
static inline bool decoder_is_between_chunks(const struct decoder *decoder)
{
    return !decoder->chunk || decoder->op_index == decoder->chunk->info.op_count;
}

// Turns one thread's events into chunks.
#pragma once

#include "trace/payloads.h"
#include "trace/writer.h"

struct encoder {
    struct writer *writer;
    enum chunk_kind kind;
    const struct payloads *payloads;
    struct chunk_info info; // Of the chunk being filled.
    byte_vec streams[STREAM_KIND_COUNT];
    id_vec stack;
    size_t lowest_depth; // In this chunk.
    uint64_t run_ns;
    uint64_t paused_ns; // In this chunk.
    uint64_t counter_values[LIMIT_COUNTERS];
    bool started;
};

// `payloads` may be NULL if no event has values.
void encoder_init(struct encoder *encoder, struct writer *writer, uint32_t thread,
                  const struct payloads *payloads);
void encoder_fini(struct encoder *encoder);

// The events must nest. Neither of their clocks may go back, nor run_ns outrun time_ns.
// Counter values may not fall, and a wait lies after the event before it.
void encoder_add(struct encoder *encoder, const struct event *events, size_t count);

// For a caller that writes ops itself: gives how many more the chunk has room for, at most
// `wanted`, and reserves that in STREAM_OPS and STREAM_DELTAS. A chunk that is nearly full is
// written first.
size_t encoder_make_room(struct encoder *encoder, size_t wanted);

// Makes sure that the next chunk is written, and so the open calls, even if nothing happens.
void encoder_touch(struct encoder *encoder);

// Writes out what has been added, and gives back the memory that held it.
void encoder_flush(struct encoder *encoder);

// How much of a recording is kept, and when it is saved: --summary, --ring, --limit and snapshots.
#pragma once

#include "record/store/output.h"
#include "record/thread.h"

struct keep_options {
    bool summary;
    uint64_t ring_bytes; // Each of these is 0 unless it was given.
    uint64_t limit_bytes;
};

extern const struct option_group keep_option_group;

struct retention {
    struct pipeline *pipeline;
    struct output *output;
    struct chunk_buffer
        chunk_buffer; // The pipeline's writer has it, unless the trace is only appended to.
    bool is_summary;
    uint64_t limit_bytes;
    uint64_t limit_reached_ns; // Or 0.
    uint64_t save_due_ns;
    uint64_t snapshot_due_ns;
    uint32_t snapshot_number; // The latest.
    uint32_t automatic_count;
    struct writer saved; // Only the figures of the latest saving.
};

// Starts the pipeline's writer, and adds to the run's mode.
struct error *retention_init(struct retention *retention, const struct keep_options *options,
                             struct pipeline *pipeline, struct output *output, unsigned *mode);
void retention_fini(struct retention *retention);

// Saves what is due. All events up to `now_ns` must have been flushed.
void retention_serve(struct retention *retention, uint64_t now_ns);

// Whether a snapshot that the program has asked for may be taken now.
bool retention_admits_snapshot(struct retention *retention, uint64_t now_ns);

// Writes FILE.N, whose name the caller frees. Likewise, events must have been flushed.
struct error *retention_snapshot(struct retention *retention, struct end_record end, char **path);

// Completes the trace. It may be called again with a later end.
void retention_finish(struct retention *retention, struct end_record end);

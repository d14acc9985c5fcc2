// How much of a recording is kept, and when it is saved: --summary, --ring, --limit and snapshots.
#pragma once

#include "record/store/output.h"
#include "record/store/store.h"

// What a file holds once it has been written, wholly or in part.
struct saving {
    struct tally tally;
    uint64_t size_bytes;
    int failure; // An errno.
};

struct retention {
    const struct record_options *options;
    struct store *store;
    struct notes *notes;
    struct staged_file *output;
    struct chunk_buffer buffer; // The store's writer has it, unless the trace is only appended to.
    uint64_t limit_bytes;
    uint64_t limit_reached_ns; // Or 0.
    uint64_t save_due_ns;
    uint64_t snapshot_due_ns;
    uint32_t snapshot_number; // The latest.
    uint32_t automatic_count;
    struct saving saved; // What the trace holds, and why the latest attempt to save it failed.
};

// Also starts the store.
void retention_init(struct retention *retention, const struct record_options *options,
                    struct store *store, struct code_map *code_map, struct staged_file *output);
void retention_fini(struct retention *retention);

// Saves what is due. All events up to `now_ns` must have been flushed.
void retention_serve(struct retention *retention, uint64_t now_ns);

// Whether a snapshot that the program has asked for may be taken now.
bool retention_admits_snapshot(struct retention *retention, uint64_t now_ns);

// Writes FILE.N, whose name the caller frees. Likewise, events must have been flushed.
struct error *retention_snapshot(struct retention *retention, struct end_record end, char **path);

// Completes the trace. It may be called again with a later end.
void retention_finish(struct retention *retention, struct end_record end);

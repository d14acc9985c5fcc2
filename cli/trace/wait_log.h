// Stores waits. They are kept apart from the events, so that they can be read without those.
#pragma once

#include "base/map.h"
#include "trace/wait_row.h"
#include "trace/writer.h"

// A zeroed one needs its writer and `sums_from_bytes`.
struct wait_log {
    struct writer *writer;
    uint64_t sums_from_bytes; // The size of the trace from which waits are only added up.
    wait_row_vec rows;        // Not yet written.
    struct wait_sums sums;
    wait_row_vec open; // The owner lists here what is under way, before the trace is saved.
    bool has_folded;   // There were too many sums, and some lack their threads and objects.
};

void wait_log_add(struct wait_log *log, const struct wait_row *row);

// Writes the single waits so far.
void wait_log_flush(struct wait_log *log);

// Writes the sums, and then what is open. Those are added up anew if it `starts_afresh`.
void wait_log_save(struct wait_log *log, struct writer *writer, bool starts_afresh);

void wait_log_fini(struct wait_log *log);

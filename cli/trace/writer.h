// Appends to a trace file. After a write fails, the file keeps its whole chunks and gets no more.
#pragma once

#include "trace/chunk_buffer.h"
#include "trace/records.h"

struct writer {
    int fd;                  // Borrowed.
    struct backlog *backlog; // If there is one, chunks go there and not to the file.
    int failure;             // An errno.
    uint64_t size_bytes;
    uint64_t call_count;
    uint64_t paused_ns;
    byte_vec records; // Not yet written.
    byte_vec body;
    byte_vec packed;
    byte_vec chunk;
    struct ZSTD_CCtx_s *matcher;
    struct ZSTD_CCtx_s *entropy_coder;
};

// Writes the file's header, unless there is a backlog.
void writer_init(struct writer *writer, int fd, struct backlog *backlog);
void writer_fini(struct writer *writer);

// Queues a record. It reaches the file before any later events do.
void writer_record(struct writer *writer, enum record_type type, uint64_t id, const void *record);

void writer_flush_records(struct writer *writer);

void writer_copy_backlog(struct writer *writer, const struct backlog *backlog);

void writer_events(struct writer *writer, enum chunk_kind chunk_kind,
                   const struct events_summary *summary, const byte_vec streams[STREAM_KIND_COUNT]);

#include "trace/wait_log.h"

// Small chunks, as following a chain of waits reads a few of them again and again.
enum { CHUNK_ROWS = 4096, MOST_SUMS = 1 << 18 };

static void write_rows(struct writer *writer, enum chunk_kind kind, const wait_row_vec *rows)
{
    byte_vec streams[STREAM_KIND_COUNT] = {0};
    for (size_t first = 0; first < rows->count; first += CHUNK_ROWS) {
        struct chunk_info info = {.start_ns = UINT64_MAX, .sequence = first / CHUNK_ROWS};
        uint64_t previous_ns = 0;
        streams[STREAM_VALUES].count = 0;
        for (size_t i = first; i < MIN(first + CHUNK_ROWS, rows->count); i++) {
            wait_row_put(&streams[STREAM_VALUES], &rows->items[i], &previous_ns);
            info.start_ns = MIN(info.start_ns, wait_start_ns(&rows->items[i]));
            info.end_ns = MAX(info.end_ns, rows->items[i].end_ns);
            info.op_count++;
            info.end_depth += (rows->items[i].flags & WAIT_IS_UNFINISHED) != 0;
        }
        writer_events(writer, kind, &info, streams, 0);
    }
    vec_fini(&streams[STREAM_VALUES]);
}

static void add_to_sums(struct wait_log *log, struct wait_row row)
{
    row.flags |= WAIT_IS_SUM;
    if (log->sums.rows.count >= MOST_SUMS && !wait_sums_find(&log->sums, &row)) {
        log->has_folded = true;
        row.thread = row.object = row.waker = row.waker_path = 0;
    }
    wait_sums_add(&log->sums, &row);
}

void wait_log_add(struct wait_log *log, const struct wait_row *row)
{
    if (log->writer->size_bytes >= log->sums_from_bytes) {
        add_to_sums(log, *row);
        return;
    }
    VEC_PUSH(&log->rows, *row);
    if (log->rows.count == CHUNK_ROWS)
        wait_log_flush(log);
}

void wait_log_flush(struct wait_log *log)
{
    write_rows(log->writer, CHUNK_WAITS, &log->rows);
    log->rows.count = 0;
}

void wait_log_save(struct wait_log *log, struct writer *writer, bool starts_afresh)
{
    write_rows(writer, CHUNK_WAITS, &log->sums.rows);
    write_rows(writer, CHUNK_OPEN_WAITS, &log->open);
    if (starts_afresh)
        wait_sums_fini(&log->sums);
}

void wait_log_fini(struct wait_log *log)
{
    vec_fini(&log->rows);
    wait_sums_fini(&log->sums);
    vec_fini(&log->open);
}

#include "trace/chunk_buffer.h"

static void drop_oldest(struct backlog *backlog)
{
    struct kept_chunk *chunk = backlog->oldest;
    backlog->oldest = chunk->newer;
    backlog->event_bytes -= chunk->size_bytes;
    backlog->dropped_calls += chunk->call_count;
    backlog->whole_from_ns = MAX(backlog->whole_from_ns, chunk->end_ns);
    free(chunk);
}

void backlog_add(struct backlog *backlog, const byte_vec *chunk,
                 const struct events_summary *summary)
{
    if (!summary) {
        bytes_append(&backlog->records, chunk->items, chunk->count);
        return;
    }
    while (backlog->oldest &&
           backlog->records.count + backlog->event_bytes + chunk->count > backlog->limit_bytes)
        drop_oldest(backlog);
    struct kept_chunk *kept = resized(NULL, 1, sizeof *kept + chunk->count);
    *kept = (struct kept_chunk){NULL, summary->end_ns, summary->call_count, chunk->count};
    memcpy(kept->bytes, chunk->items, chunk->count);
    *(backlog->oldest ? &backlog->newest->newer : &backlog->oldest) = kept;
    backlog->newest = kept;
    backlog->event_bytes += chunk->count;
}

void backlog_fini(struct backlog *backlog)
{
    while (backlog->oldest)
        drop_oldest(backlog);
    vec_fini(&backlog->records);
}

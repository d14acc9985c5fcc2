#include "trace/chunk_buffer.h"

static void drop_oldest(struct chunk_buffer *chunk_buffer)
{
    struct kept_chunk *chunk = chunk_buffer->oldest;
    chunk_buffer->oldest = chunk->newer;
    chunk_buffer->event_bytes -= chunk->size_bytes;
    chunk_buffer->dropped_calls += chunk->call_count;
    chunk_buffer->whole_from_ns = MAX(chunk_buffer->whole_from_ns, chunk->end_ns);
    free(chunk);
}

void chunk_buffer_add(struct chunk_buffer *chunk_buffer, const byte_vec *chunk,
                      const struct chunk_info *info)
{
    if (!info) {
        bytes_append(&chunk_buffer->records, chunk->items, chunk->count);
        return;
    }
    while (chunk_buffer->oldest &&
           chunk_buffer->records.count + chunk_buffer->event_bytes + chunk->count >
               chunk_buffer->limit_bytes)
        drop_oldest(chunk_buffer);
    struct kept_chunk *kept = resized(NULL, 1, sizeof *kept + chunk->count);
    *kept = (struct kept_chunk){NULL, info->end_ns, info->call_count, chunk->count};
    memcpy(kept->bytes, chunk->items, chunk->count);
    *(chunk_buffer->oldest ? &chunk_buffer->newest->newer : &chunk_buffer->oldest) = kept;
    chunk_buffer->newest = kept;
    chunk_buffer->event_bytes += chunk->count;
}

void chunk_buffer_fini(struct chunk_buffer *chunk_buffer)
{
    while (chunk_buffer->oldest)
        drop_oldest(chunk_buffer);
    vec_fini(&chunk_buffer->records);
}

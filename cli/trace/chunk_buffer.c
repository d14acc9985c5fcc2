#include "trace/chunk_buffer.h"

static void drop_oldest(struct chunk_buffer *buffer)
{
    struct kept_chunk *chunk = buffer->oldest;
    buffer->oldest = chunk->newer;
    buffer->event_bytes -= chunk->size_bytes;
    buffer->dropped_calls += chunk->call_count;
    buffer->whole_from_ns = MAX(buffer->whole_from_ns, chunk->end_ns);
    free(chunk);
}

void chunk_buffer_add(struct chunk_buffer *buffer, const byte_vec *chunk,
                      const struct chunk_info *info, struct tally tally)
{
    if (!info) {
        bytes_append(&buffer->records, chunk->items, chunk->count);
        VEC_PUSH(&buffer->records_ends, {.offset = buffer->records.count, .tally = tally});
        return;
    }
    while (buffer->oldest &&
           buffer->records.count + buffer->event_bytes + chunk->count > buffer->limit_bytes)
        drop_oldest(buffer);
    struct kept_chunk *kept = resized(NULL, 1, sizeof *kept + chunk->count);
    *kept = (struct kept_chunk){.newer = NULL,
                                .end_ns = info->end_ns,
                                .call_count = info->call_count,
                                .size_bytes = chunk->count};
    memcpy(kept->bytes, chunk->items, chunk->count);
    *(buffer->oldest ? &buffer->newest->newer : &buffer->oldest) = kept;
    buffer->newest = kept;
    buffer->event_bytes += chunk->count;
}

void chunk_buffer_fini(struct chunk_buffer *buffer)
{
    while (buffer->oldest)
        drop_oldest(buffer);
    vec_fini(&buffer->records);
    vec_fini(&buffer->records_ends);
}

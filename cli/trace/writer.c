#include "trace/writer.h"

#define ZSTD_STATIC_LINKING_ONLY // For the name of one parameter; no such function is called.
#include <zstd.h>

#include "base/files.h"
#include "trace/chunk.h"

// Small chunks of records, so that damage to one costs few names.
enum { RECORDS_CHUNK_BYTES = 1 << 14 };

static void append(struct writer *writer, const void *data, size_t size)
{
    if (writer->failure)
        return;
    if (write_all(writer->fd, data, size)) {
        writer->size_bytes += size;
        return;
    }
    writer->failure = errno;
    off_t end = lseek(writer->fd, 0, SEEK_CUR); // A pipe has none.
    if (end > 0)
        writer->size_bytes = MAX(writer->size_bytes, (uint64_t)end);
}

static void append_chunk(struct writer *writer, enum chunk_kind kind, const void *info,
                         size_t summary_size, byte_vec *body, struct tally tally)
{
    writer->chunk.count = 0;
    chunk_put(&writer->chunk, kind, info, summary_size, body);
    if (writer->chunk_buffer)
        chunk_buffer_add(writer->chunk_buffer, &writer->chunk, info, tally);
    else
        append(writer, writer->chunk.items, writer->chunk.count);
    if (!writer->failure)
        tally_add(&writer->written, tally);
    body->count = 0;
}

void writer_init(struct writer *writer, int fd, struct chunk_buffer *chunk_buffer)
{
    *writer = (struct writer){
        .fd = fd,
        .chunk_buffer = chunk_buffer,
        .matcher = ZSTD_createCCtx(),
        .entropy_coder = ZSTD_createCCtx(),
    };
    ZSTD_CCtx_setParameter(writer->matcher, ZSTD_c_compressionLevel, 1);
    // Time deltas are noise: looking for repeats costs more than the hooks do, and finds none.
    // The fastest level hardly looks, and is told to keep the Huffman coding that it would skip.
    ZSTD_CCtx_setParameter(writer->entropy_coder, ZSTD_c_compressionLevel, ZSTD_minCLevel());
    ZSTD_CCtx_setParameter(writer->entropy_coder, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);

    struct file_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    if (!chunk_buffer)
        append(writer, &header, sizeof header);
}

void writer_fini(struct writer *writer)
{
    vec_fini(&writer->records);
    vec_fini(&writer->body);
    vec_fini(&writer->packed);
    vec_fini(&writer->chunk);
    ZSTD_freeCCtx(writer->matcher);
    ZSTD_freeCCtx(writer->entropy_coder);
}

void writer_flush_records(struct writer *writer)
{
    if (writer->records.count)
        append_chunk(writer, CHUNK_RECORDS, NULL, 0, &writer->records, writer->queued);
    writer->queued = (struct tally){0};
}

static struct tally tally_of(enum record_type type, uint64_t id, const void *record)
{
    switch (type) {
    case RECORD_CALLS:
        return (struct tally){.call_count = ((const struct calls_record *)record)->calls};
    case RECORD_SUMMED:
        return (struct tally){.call_count = ((const struct summed_record *)record)->calls};
    case RECORD_SAMPLING:
        return (struct tally){.sample_count = ((const struct sampling_record *)record)->samples};
    case RECORD_THREAD:
        return (struct tally){.thread_count = id};
    default:
        return (struct tally){0};
    }
}

void writer_record(struct writer *writer, enum record_type type, uint64_t id, const void *record)
{
    record_put(&writer->records, type, id, record);
    tally_add(&writer->queued, tally_of(type, id, record));
    if (writer->records.count >= RECORDS_CHUNK_BYTES)
        writer_flush_records(writer);
}

void writer_copy_chunk_buffer(struct writer *writer, const struct chunk_buffer *chunk_buffer)
{
    uint64_t start = writer->size_bytes;
    append(writer, chunk_buffer->records.items, chunk_buffer->records.count);
    VEC_EACH(end, &chunk_buffer->records_ends)
        if (start + end->offset <= writer->size_bytes)
            tally_add(&writer->written, end->tally);
    for (const struct kept_chunk *chunk = chunk_buffer->oldest; chunk; chunk = chunk->newer) {
        append(writer, chunk->bytes, chunk->size_bytes);
        writer->written.call_count += writer->failure ? 0 : chunk->call_count;
    }
}

void writer_events(struct writer *writer, enum chunk_kind chunk_kind, const struct chunk_info *info,
                   const byte_vec streams[STREAM_KIND_COUNT])
{
    writer_flush_records(writer);
    for (int kind = 0; kind < STREAM_KIND_COUNT && !writer->failure; kind++) {
        const byte_vec *stream = &streams[kind];
        if (!stream->count)
            continue;
        // Values this short are numbers, and noise too.
        bool is_noise = kind == STREAM_DELTAS ||
                        (kind == STREAM_VALUES && stream->count < 2 * (size_t)info->op_count);
        ZSTD_CCtx *coder = is_noise ? writer->entropy_coder : writer->matcher;
        size_t room = ZSTD_compressBound(stream->count);
        VEC_RESERVE(&writer->packed, room);
        size_t size =
            ZSTD_compress2(coder, writer->packed.items, room, stream->items, stream->count);
        if (ZSTD_isError(size)) {
            writer->failure = ENOMEM;
            return;
        }
        put_varint(&writer->body, kind);
        put_block(&writer->body, writer->packed.items, size);
    }
    append_chunk(writer, chunk_kind, info, sizeof *info, &writer->body,
                 (struct tally){.call_count = chunk_kind == CHUNK_EVENTS ? info->call_count : 0});
}

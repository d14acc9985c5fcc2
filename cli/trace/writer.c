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

static void append_chunk(struct writer *writer, const byte_vec *chunk, const void *info,
                         struct tally tally)
{
    if (writer->chunk_buffer)
        chunk_buffer_add(writer->chunk_buffer, chunk, info, tally);
    else
        append(writer, chunk->items, chunk->count);
    if (!writer->failure)
        tally_add(&writer->written, tally);
}

void writer_init(struct writer *writer, int fd, struct chunk_buffer *chunk_buffer)
{
    *writer = (struct writer){.fd = fd, .chunk_buffer = chunk_buffer};

    struct file_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    if (!chunk_buffer)
        append(writer, &header, sizeof header);
}

void writer_fini(struct writer *writer)
{
    vec_fini(&writer->records);
    vec_fini(&writer->chunk);
    VEC_EACH(packer, &writer->packers) {
        ZSTD_freeCCtx(packer->matcher);
        ZSTD_freeCCtx(packer->entropy_coder);
        vec_fini(&packer->packed);
        vec_fini(&packer->body);
        vec_fini(&packer->chunk);
    }
    vec_fini(&writer->packers);
}

void writer_flush_records(struct writer *writer)
{
    if (writer->records.count) {
        writer->chunk.count = 0;
        chunk_put(&writer->chunk, CHUNK_RECORDS, NULL, 0, &writer->records);
        append_chunk(writer, &writer->chunk, NULL, writer->queued);
    }
    writer->records.count = 0;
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

static struct packer take_packer(struct writer *writer)
{
    LOCKED(writer);
    if (writer->packers.count)
        return writer->packers.items[--writer->packers.count];
    struct packer packer = {.matcher = ZSTD_createCCtx(), .entropy_coder = ZSTD_createCCtx()};
    ZSTD_CCtx_setParameter(packer.matcher, ZSTD_c_compressionLevel, 1);
    // Time deltas are noise: looking for repeats costs more than the hooks do, and finds none.
    // The fastest level hardly looks, and is told to keep the Huffman coding that it would skip.
    ZSTD_CCtx_setParameter(packer.entropy_coder, ZSTD_c_compressionLevel, ZSTD_minCLevel());
    ZSTD_CCtx_setParameter(packer.entropy_coder, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    return packer;
}

static bool is_noise(int kind, const byte_vec *stream, uint32_t op_count)
{
    enum { LOOKS = 16 };
    if (kind != STREAM_DELTAS) // Values this short are numbers.
        return kind == STREAM_VALUES && stream->count < 2 * (size_t)op_count;
    size_t zeros = 0; // Under a coarse clock nearly all are.
    for (size_t i = 0; i < LOOKS; i++)
        zeros += !stream->items[stream->count * i / LOOKS];
    return zeros < LOOKS - 1;
}

// False if there is no memory.
static bool pack(struct packer *packer, enum chunk_kind chunk_kind, const struct chunk_info *info,
                 const byte_vec streams[STREAM_KIND_COUNT])
{
    packer->body.count = packer->chunk.count = 0;
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++) {
        const byte_vec *stream = &streams[kind];
        if (!stream->count)
            continue;
        ZSTD_CCtx *coder =
            is_noise(kind, stream, info->op_count) ? packer->entropy_coder : packer->matcher;
        size_t room = ZSTD_compressBound(stream->count);
        VEC_RESERVE(&packer->packed, room);
        size_t size =
            ZSTD_compress2(coder, packer->packed.items, room, stream->items, stream->count);
        if (ZSTD_isError(size))
            return false;
        put_varint(&packer->body, kind);
        put_block(&packer->body, packer->packed.items, size);
    }
    chunk_put(&packer->chunk, chunk_kind, info, sizeof *info, &packer->body);
    return true;
}

void writer_events(struct writer *writer, enum chunk_kind chunk_kind, const struct chunk_info *info,
                   const byte_vec streams[STREAM_KIND_COUNT], uint64_t paused_ns)
{
    struct packer packer = take_packer(writer);
    bool is_packed = pack(&packer, chunk_kind, info, streams);
    LOCKED(writer);
    writer_flush_records(writer);
    writer->paused_ns += paused_ns;
    if (is_packed)
        append_chunk(
            writer, &packer.chunk, info,
            (struct tally){.call_count = chunk_kind == CHUNK_EVENTS ? info->call_count : 0});
    else if (!writer->failure)
        writer->failure = ENOMEM;
    VEC_PUSH(&writer->packers, packer);
}

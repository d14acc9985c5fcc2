#include "trace/chunk.h"

#include <xxhash.h>

// A fuzzer cannot guess checksums, and would never get past them.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define SUMS_MATCH(a, b) ((void)(a), (void)(b), true)
#else
#define SUMS_MATCH(a, b) ((a) == (b))
#endif

static uint32_t lead_sum(const struct chunk_lead *lead)
{
    size_t skipped = offsetof(struct chunk_header, kind);
    size_t size = sizeof lead->header + lead->header.summary_bytes;
    return XXH32((const char *)lead + skipped, size - skipped, 0);
}

void chunk_put(byte_vec *bytes, enum chunk_kind kind, const void *summary, size_t summary_size,
               const byte_vec *body)
{
    struct chunk_lead lead = {
        .header = {.mark = CHUNK_MARK,
                   .header_sum = 0,
                   .kind = kind,
                   .summary_bytes = summary_size,
                   .body_bytes = body->count,
                   .body_sum = XXH3_64bits(body->items, body->count)},
    };
    if (summary_size)
        memcpy(lead.summary, summary, summary_size);
    lead.header.header_sum = lead_sum(&lead);
    bytes_append(bytes, &lead, sizeof lead.header + summary_size);
    bytes_append(bytes, body->items, body->count);
}

static bool take_lead(const uint8_t *bytes, size_t size, struct chunk_lead *lead)
{
    const struct chunk_header *header = &lead->header;
    if (size < sizeof *header)
        return false;
    memcpy(lead, bytes, MIN(size, sizeof *lead));
    return header->mark == CHUNK_MARK && header->summary_bytes <= LIMIT_SUMMARY_BYTES &&
           header->summary_bytes <= size - sizeof *header &&
           header->body_bytes <= LIMIT_BODY_BYTES && SUMS_MATCH(header->header_sum, lead_sum(lead));
}

bool chunk_find(int fd, uint64_t *offset, struct chunk_lead *lead)
{
    static const uint32_t mark = CHUNK_MARK;
    uint8_t window[1 << 14];
    ssize_t size = pread(fd, window, sizeof *lead, (off_t)*offset);
    if (size > 0 && take_lead(window, size, lead))
        return true;
    // Windows overlap, so that every lead lies whole in one of them.
    for (uint64_t start = *offset; (size = pread(fd, window, sizeof window, (off_t)start)) > 0;
         start += sizeof window - sizeof *lead) {
        const uint8_t *end = window + size;
        for (const uint8_t *at = window; (at = memmem(at, end - at, &mark, sizeof mark)); at++) {
            if (take_lead(at, end - at, lead)) {
                *offset = start + (at - window);
                return true;
            }
        }
    }
    return false;
}

bool chunk_read(int fd, const struct chunk_body *body, byte_vec *bytes)
{
    bytes->count = 0;
    VEC_RESERVE(bytes, body->size_bytes);
    if (pread(fd, bytes->items, body->size_bytes, (off_t)body->offset) != body->size_bytes)
        return false;
    bytes->count = body->size_bytes;
    return SUMS_MATCH(body->sum, XXH3_64bits(bytes->items, bytes->count));
}

bool chunk_file_has_magic(int fd)
{
    struct file_header header;
    return pread(fd, header.magic, sizeof header.magic, 0) == sizeof header.magic &&
           memcmp(header.magic, FORMAT_MAGIC, sizeof header.magic) == 0;
}

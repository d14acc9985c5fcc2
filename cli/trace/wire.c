#include "trace/wire.h"

#include <ftrace-c/format.h>

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

struct cursor cursor_block(struct cursor *cursor)
{
    uint64_t size = cursor_varint(cursor);
    cursor->failed |= size > cursor_left(cursor);
    if (cursor->failed)
        return (struct cursor){.at = cursor->at, .end = cursor->at, .failed = true};
    cursor->at += size;
    return (struct cursor){.at = cursor->at - size, .end = cursor->at, .failed = false};
}

char *cursor_string(struct cursor *cursor)
{
    struct cursor block = cursor_block(cursor);
    cursor->failed |= cursor_left(&block) > LIMIT_STRING_BYTES;
    return cursor->failed ? string_copy("") : string_slice((char *)block.at, cursor_left(&block));
}

void put_block(byte_vec *bytes, const void *data, size_t size)
{
    put_varint(bytes, size);
    bytes_append(bytes, data, size);
}

void put_string(byte_vec *bytes, const char *text)
{
    put_block(bytes, text, text ? strnlen(text, LIMIT_STRING_BYTES) : 0);
}

#include "views/export/protobuf.h"
#include <string.h>

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_SIZED = 2, WIRE_TYPE_BITS = 3 };

void proto_number(byte_vec *bytes, unsigned field, uint64_t value)
{
    put_varint(bytes, field << WIRE_TYPE_BITS | WIRE_VARINT);
    put_varint(bytes, value);
}

void proto_fixed(byte_vec *bytes, unsigned field, uint64_t value)
{
    put_varint(bytes, field << WIRE_TYPE_BITS | WIRE_64_BITS);
    bytes_append(bytes, &value, sizeof value);
}

void proto_double(byte_vec *bytes, unsigned field, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    proto_fixed(bytes, field, bits);
}

void proto_string(byte_vec *bytes, unsigned field, const char *text)
{
    put_varint(bytes, field << WIRE_TYPE_BITS | WIRE_SIZED);
    put_block(bytes, text, strlen(text));
}

size_t proto_open(byte_vec *bytes, unsigned field)
{
    put_varint(bytes, field << WIRE_TYPE_BITS | WIRE_SIZED);
    VEC_PUSH(bytes, 0); // Most sizes fit in this one byte.
    return bytes->count;
}

void proto_close(byte_vec *bytes, size_t start)
{
    size_t size = bytes->count - start;
    size_t extra = (63 - __builtin_clzll(size | 1)) / 7;
    if (extra) {
        VEC_RESERVE(bytes, extra);
        memmove(bytes->items + start + extra, bytes->items + start, size);
    }
    bytes->count = start - 1;
    put_varint(bytes, size);
    bytes->count += size;
}

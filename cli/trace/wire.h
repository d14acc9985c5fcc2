// Varints and strings, and the one bounds-checked cursor through which the file is read.
#pragma once

#include "base/vec.h"

// A read past the end sets `failed` and gives zero, so callers check once, afterwards.
struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(const byte_vec *bytes)
{
    return (struct cursor){.at = bytes->items,
                           .end = bytes->count ? bytes->items + bytes->count : bytes->items,
                           .failed = false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->at;
}

uint64_t cursor_varint(struct cursor *cursor);

// A varint size, and that many bytes as a cursor of their own.
struct cursor cursor_block(struct cursor *cursor);

// A block as a new string.
char *cursor_string(struct cursor *cursor);

enum { VARINT_MOST_BYTES = 10 };

// Gives the end of what it has written.
static inline uint8_t *varint_write(uint8_t *at, uint64_t value)
{
    enum { MORE = 0x80 };
    for (; value >= MORE; value >>= 7)
        *at++ = value | MORE;
    *at++ = value;
    return at;
}

static inline void put_varint(byte_vec *bytes, uint64_t value)
{
    uint8_t *end = varint_write(VEC_RESERVE(bytes, VARINT_MOST_BYTES) + bytes->count, value);
    bytes->count = end - bytes->items;
}

void put_block(byte_vec *bytes, const void *data, size_t size);

// Cut to LIMIT_STRING_BYTES. NULL is written as "".
void put_string(byte_vec *bytes, const char *text);

// For a signed number, so that a small one takes a short varint.
static inline uint64_t zigzag(uint64_t number)
{
    return number << 1 ^ -(number >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

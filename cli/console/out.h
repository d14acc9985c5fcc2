// Buffered output. After a write fails the rest is dropped, so callers check once, at the end.
#pragma once

#include "base/files.h"
#include "base/vec.h"

enum { OUT_BUFFER_BYTES = 1 << 16 };

struct out {
    int fd;      // Negative to discard the output, and only measure it.
    int failure; // An errno. Long loops should stop when it is set.
    bool color;
    size_t columns; // Of the terminal that it is for, or 0.
    uint64_t flushed_bytes;
    size_t used;
    string_vec footers; // Sentences about the output, which terminal_close() puts on stderr.
    char buffer[OUT_BUFFER_BYTES];
};

#define COLOR_DIM "\033[90m"
#define COLOR_BOLD "\033[1m"
#define COLOR_RED "\033[31m"
#define COLOR_GREEN "\033[32m"
#define COLOR_YELLOW "\033[33m"
#define COLOR_OFF "\033[0m"

void out_flush(struct out *out);

// Flushes. A reader that went away, as `head` does, is not an error.
struct error *out_finish(struct out *out);

// Room for `size` bytes, at most a buffer. out_fill_to() then says how much of it counts.
static inline char *out_room(struct out *out, size_t size)
{
    if (out->used + size > OUT_BUFFER_BYTES)
        out_flush(out);
    return out->buffer + out->used;
}

static inline void out_fill_to(struct out *out, const char *end)
{
    out->used = end - out->buffer;
}

// Room that the caller must fill.
static inline char *out_claim(struct out *out, size_t size)
{
    char *room = out_room(out, size);
    out->used += size;
    return room;
}

static inline uint64_t out_size(const struct out *out)
{
    return out->flushed_bytes + out->used;
}

void out_bytes_in_parts(struct out *out, const void *data, size_t size);

static inline void out_bytes(struct out *out, const void *data, size_t size)
{
    if (size - 1 < OUT_BUFFER_BYTES)
        memcpy(out_claim(out, size), data, size);
    else
        out_bytes_in_parts(out, data, size);
}

void out_spaces(struct out *out, size_t count);
void out_number(struct out *out, uint64_t value);
PRINTF(2) void out_format(struct out *out, const char *format, ...);

static inline void out_char(struct out *out, char c)
{
    *out_claim(out, 1) = c;
}

static inline void out_text(struct out *out, const char *text)
{
    out_bytes(out, text, strlen(text));
}

// Writes a COLOR_ code if colour is on.
static inline void out_color(struct out *out, const char *code)
{
    if (out->color)
        out_text(out, code);
}

// Pads printable text to a width: on the left if it is positive, else on the right.
void out_padded(struct out *out, const char *text, int width);

// A line of "title:   value". The value is made printable.
PRINTF(3) void out_field(struct out *out, const char *title, const char *format, ...);

#include "console/out.h"

#include "base/text.h"

void out_flush(struct out *out)
{
    if (out->fd >= 0 && !out->failure && !write_all(out->fd, out->buffer, out->used))
        out->failure = errno;
    out->flushed_bytes += out->used;
    out->used = 0;
}

struct error *out_finish(struct out *out)
{
    out_flush(out);
    errno = out->failure;
    return errno && errno != EPIPE ? error_errno("cannot write the output") : NULL;
}

void out_bytes_in_parts(struct out *out, const void *data, size_t size)
{
    for (size_t part; size; size -= part) {
        part = MIN(size, OUT_BUFFER_BYTES);
        memcpy(out_claim(out, part), data, part);
        data = (const char *)data + part;
    }
}

void out_spaces(struct out *out, size_t count)
{
    for (size_t part; count; count -= part) {
        part = MIN(count, OUT_BUFFER_BYTES);
        memset(out_claim(out, part), ' ', part);
    }
}

void out_number(struct out *out, uint64_t value)
{
    // Written in place, as reading back single bytes in one load would stall.
    size_t size = 1;
    for (uint64_t power = 10; size < 20 && value >= power; power *= 10)
        size++;
    char *digits = out_claim(out, size);
    if (out->fd < 0)
        return;
    for (; size > 1; value /= 100) {
        unsigned pair = value % 100;
        digits[--size] = (char)('0' + pair % 10);
        digits[--size] = (char)('0' + pair / 10);
    }
    if (size)
        *digits = (char)('0' + value);
}

void out_format(struct out *out, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    out_text(out, text);
}

void out_padded(struct out *out, const char *text, int width)
{
    size_t room = abs(width);
    size_t padding = room - MIN(room, text_width(text));
    out_spaces(out, width > 0 ? padding : 0);
    out_text(out, text);
    out_spaces(out, width < 0 ? padding : 0);
}

void out_field(struct out *out, const char *title, const char *format, ...)
{
    enum { TITLE_WIDTH = 14 };
    AUTO_FREE char *printable = text_into_printable(FORMATTED(format));
    out_color(out, COLOR_BOLD);
    out_padded(out, title, -TITLE_WIDTH);
    out_color(out, COLOR_OFF);
    out_format(out, "%s\n", printable);
}

// stdio reaches the kernel by calls inside libc, which cannot be interposed. So its functions for
// blocks and lines are followed themselves, but only where the buffer will not do. Their bytes are
// those that went to or from the kernel.
#include <stdio.h>

#include "libc/real.h"
#include "waits/reports.h"

#define INLINE static inline __attribute__((always_inline))

INLINE long unread_bytes(const FILE *stream)
{
    return stream->_IO_read_end - stream->_IO_read_ptr;
}

INLINE long unwritten_bytes(const FILE *stream)
{
    return stream->_IO_write_ptr - stream->_IO_write_base;
}

INLINE bool lacks(const FILE *stream, int delimiter)
{
    for (const char *at = stream->_IO_read_ptr, *end = stream->_IO_read_end; at < end; at++)
        if (*at == (char)delimiter)
            return false;
    return true;
}

// `moved` is what the call has taken from the buffer or added to it, given its `result`.
#define FOLLOW(name, stream, reaches_kernel, call, moved)                                          \
    ({                                                                                             \
        bool is_followed_ =                                                                        \
            waits_are_followed() && (stream) && (stream)->_fileno >= 0 && (reaches_kernel);        \
        bool writes_ = call_traits(CALL_##name).role == ROLE_WRITE;                                \
        const long arguments_[6] = {is_followed_ ? (stream)->_fileno : 0};                         \
        long before_ = !is_followed_ ? 0                                                           \
                       : writes_     ? unwritten_bytes(stream)                                     \
                                     : -unread_bytes(stream);                                          \
        struct wait wait_ = {CALL_##name, arguments_, 0};                                          \
        if (is_followed_)                                                                          \
            report_begin(&wait_);                                                                  \
        __auto_type result = (call);                                                               \
        if (is_followed_)                                                                          \
            end_call(&wait_, stream,                                                               \
                     before_ + (long)(moved) +                                                     \
                         (writes_ ? -unwritten_bytes(stream) : unread_bytes(stream)));             \
        result;                                                                                    \
    })

INLINE void end_call(const struct wait *wait, const FILE *stream, long bytes)
{
    report_end(wait, bytes > 0 ? bytes : stream->_flags & _IO_ERR_SEEN ? -1 : 0);
}

size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *stream);
char *__fgets_chk(char *to, size_t room, int size, FILE *stream);

EXPORT WRAPPER size_t fread(void *to, size_t size, size_t count, FILE *stream)
{
    return FOLLOW(fread, stream, size * count > (size_t)unread_bytes(stream),
                  REAL(fread)(to, size, count, stream), result * size);
}

EXPORT WRAPPER size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *stream)
{
    return FOLLOW(fread, stream, size * count > (size_t)unread_bytes(stream),
                  REAL(__fread_chk)(to, room, size, count, stream), result * size);
}

EXPORT WRAPPER char *fgets(char *to, int size, FILE *stream)
{
    return FOLLOW(fgets, stream, size > unread_bytes(stream) + 1 && lacks(stream, '\n'),
                  REAL(fgets)(to, size, stream), result ? text_size(result) : 0);
}

EXPORT WRAPPER char *__fgets_chk(char *to, size_t room, int size, FILE *stream)
{
    return FOLLOW(fgets, stream, size > unread_bytes(stream) + 1 && lacks(stream, '\n'),
                  REAL(__fgets_chk)(to, room, size, stream), result ? text_size(result) : 0);
}

EXPORT WRAPPER ssize_t getdelim(char **line, size_t *room, int delimiter, FILE *stream)
{
    return FOLLOW(getdelim, stream, lacks(stream, delimiter),
                  REAL(getdelim)(line, room, delimiter, stream), result > 0 ? result : 0);
}

// Optimised code calls this for getline(). That itself is left alone, as old libraries define one
// of another type.
EXPORT __typeof__(getdelim) __getdelim __attribute__((alias("getdelim")));

// A stream that is buffered by lines shows no room.
EXPORT WRAPPER size_t fwrite(const void *from, size_t size, size_t count, FILE *stream)
{
    return FOLLOW(fwrite, stream,
                  (long)(size * count) > stream->_IO_write_end - stream->_IO_write_ptr,
                  REAL(fwrite)(from, size, count, stream), result * size);
}

EXPORT WRAPPER int fflush(FILE *stream)
{
    return FOLLOW(fflush, stream, unwritten_bytes(stream) > 0, REAL(fflush)(stream), 0);
}

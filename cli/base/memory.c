#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("ftrace-c: out of memory\n", stderr);
        _exit(2);
    }
    return memory;
}

void *zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *resized(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *string_copy(const char *text)
{
    return checked(strdup(text));
}

char *string_slice(const char *text, size_t size)
{
    return checked(strndup(text, size));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
    return FORMATTED(format);
}

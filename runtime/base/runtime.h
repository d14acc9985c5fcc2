// The rules of the runtime, included first by every file.
//
// A hook can run anywhere: in a signal handler, inside malloc, before libc is ready. So code that
// it reaches makes raw system calls, takes no lock, touches no vector register and never fails
// loudly. Whatever goes wrong, the call is counted as lost and the program goes on.
#pragma once

#include <errno.h>
#include <ftrace-c/attach.h>
#include <ftrace-c/session.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "arch.h"

#define EXPORT __attribute__((visibility("default")))

// For a variable that starts as zero, but is not zeroed again when an attached runtime is released.
#define LASTING __attribute__((section(".data")))

// A fresh load or a store that stays in place, for data shared with a signal handler.
#define ONCE(value) (*(volatile __typeof__(value) *)&(value))

// A system call with up to six arguments. Returns -errno on failure and leaves errno alone. One
// that the program's seccomp filters forbid is not made, and gives -EPERM: see sandbox.h.
#define SYS(...) SYS_PADDED(system_call, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
// The same for a call that the program has asked for, and which must meet its filters.
#define PROGRAMS_SYS(...) SYS_PADDED(arch_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(call, name, a, b, c, d, e, f, ...)                                              \
    call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long system_call(long number, long a, long b, long c, long d, long e, long f);

#pragma GCC poison printf fprintf exit abort
#ifndef RUNTIME_DEFINES_ALLOCATORS
#pragma GCC poison malloc calloc realloc free
#endif

static inline void copy_bytes(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
}

static inline bool same_bytes(const char *a, const char *b, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static inline size_t text_size(const char *text)
{
    size_t size = 0;
    while (ONCE(text[size]))
        size++;
    return size;
}

// What follows `prefix` in `text`, or NULL if that does not begin with it.
static inline const char *text_after(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

// Copies the text and its NUL, and gives the place of that.
static inline char *text_put(char *to, const char *text)
{
    size_t size = text_size(text);
    copy_bytes(to, text, size + 1);
    return to + size;
}

// Likewise for a number, in decimal.
static inline char *text_put_number(char *to, unsigned number)
{
    size_t digits = 1;
    for (unsigned rest = number; rest >= 10; rest /= 10)
        digits++;
    for (size_t i = digits; i--; number /= 10)
        to[i] = (char)('0' + number % 10);
    to[digits] = 0;
    return to + digits;
}

// Its high bits are the best.
static inline uint64_t hash_word(uint64_t word)
{
    return word * 0x9e3779b97f4a7c15;
}

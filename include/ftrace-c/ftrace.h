/* What a program can tell ftrace-c. For C and C++, with gcc or clang; it needs no link flag.
 * Untraced, each call is a load and a branch. Define FTRACE_DISABLE to compile them away.
 *
 * Names are copied, and cut to 95 bytes. Without PIE, the first call in each source file uses
 * dlsym, so it should not be made in a signal handler. */
#ifndef FTRACE_C_FTRACE_H
#define FTRACE_C_FTRACE_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
#endif

/* Names that end in '_' are private. These numbers never change. */
enum ftrace_request_ {
    FTRACE_START_ = 1,
    FTRACE_STOP_,
    FTRACE_SPAN_BEGIN_,
    FTRACE_SPAN_END_,
    FTRACE_MARK_,
    FTRACE_VALUE_,
    FTRACE_REAL_,
    FTRACE_SNAPSHOT_
};

#ifndef FTRACE_DISABLE
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((weak, visibility("default"))) void
    ftrace_c_hear(int request, const char *name, uint64_t number);
#endif

#define FTRACE_FUNCTION_ static __inline__ __attribute__((always_inline, no_instrument_function))

FTRACE_FUNCTION_ void ftrace_tell_(int request, const char *name, uint64_t number)
{
#ifdef FTRACE_DISABLE
    (void)request, (void)name, (void)number;
#else
    enum { UNKNOWN, UNTRACED };
    static uintptr_t known;
    uintptr_t address = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (__builtin_expect(address == UNTRACED, 1))
        return;
    if (address == UNKNOWN) {
        address = (uintptr_t)ftrace_c_hear;
        if (!address && getenv("FTRACE_C_SESSION")) /* Without PIE, the linker has made it 0. */
            address = (uintptr_t)dlsym(NULL, "ftrace_c_hear");
        __atomic_store_n(&known, address ? address : (uintptr_t)UNTRACED, __ATOMIC_RELAXED);
    }
    if (address)
        ((void (*)(int, const char *, uint64_t))address)(request, name, number);
    __asm__ __volatile__(""); /* A tail call would hide the caller. */
#endif
}

/* Turn recording on and off, in all threads. */
FTRACE_FUNCTION_ void ftrace_start(void)
{
    ftrace_tell_(FTRACE_START_, "", 0);
}

FTRACE_FUNCTION_ void ftrace_stop(void)
{
    ftrace_tell_(FTRACE_STOP_, "", 0);
}

/* Saves a numbered copy of what `record --ring` or `--summary` holds. It does not wait for that. */
FTRACE_FUNCTION_ void ftrace_snapshot(void)
{
    ftrace_tell_(FTRACE_SNAPSHOT_, "", 0);
}

/* A span shows as a call. It ends, at the latest, with the traced function that began it. */
FTRACE_FUNCTION_ void ftrace_span_begin(const char *name)
{
    ftrace_tell_(FTRACE_SPAN_BEGIN_, name, 0);
}

FTRACE_FUNCTION_ void ftrace_span_end(const char *name)
{
    ftrace_tell_(FTRACE_SPAN_END_, name, 0);
}

/* A mark shows as a call that takes no time. A value is a mark with a number as its argument. */
FTRACE_FUNCTION_ void ftrace_mark(const char *name)
{
    ftrace_tell_(FTRACE_MARK_, name, 0);
}

FTRACE_FUNCTION_ void ftrace_value(const char *name, int64_t value)
{
    ftrace_tell_(FTRACE_VALUE_, name, (uint64_t)value);
}

FTRACE_FUNCTION_ void ftrace_value_real(const char *name, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    ftrace_tell_(FTRACE_REAL_, name, bits);
}

FTRACE_FUNCTION_ const char *ftrace_scope_begin_(const char *name)
{
    ftrace_span_begin(name);
    return name;
}

FTRACE_FUNCTION_ void ftrace_scope_end_(const char **name)
{
    ftrace_span_end(*name);
}

#ifdef __cplusplus
#pragma GCC diagnostic pop
#endif

#define FTRACE_JOIN_(a, b) a##b
#define FTRACE_SCOPE_NAME_(line) FTRACE_JOIN_(ftrace_scope_, line)

/* A span from here to the end of the block. The name must last that long. */
#define FTRACE_SPAN(name)                                                                          \
    const char *FTRACE_SCOPE_NAME_(__LINE__) __attribute__((cleanup(ftrace_scope_end_), unused)) = \
        ftrace_scope_begin_(name)

#endif

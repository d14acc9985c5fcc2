// Allocation that cannot fail, and scope guards.
//
// Running out of memory unwinds the stack to the thread's innermost memory_guard(), and runs the
// scope guards of the library on the way. So what has a guard must be fit to free at every
// allocation: zero it before its _init, and never let two owners share a pointer across one.
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Runs `cleanup` on a variable's address when it leaves scope.
#define AUTO(cleanup) __attribute__((__cleanup__(cleanup)))

// Moves a pointer out of a variable, so that its guard does nothing.
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

// Defines `name_drop`, the guard for a pointer that `release` frees.
#define DEFINE_DROP(name, release)                                                                 \
    static inline void name##_drop(struct name **pointer)                                          \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
#define UNUSED __attribute__((unused))
#define RETURNS_NONNULL __attribute__((returns_nonnull))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

#define AUTO_FREE AUTO(free_pointer)

static inline void fd_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

// Calls `function` and gives its result, or else `error_no_memory`. Then the traces and queries
// that were open before are still good, anything else that it was filling can only be freed, and
// memory that had no scope guard yet is lost.
struct error *memory_guard(struct error *(*function)(void *context), void *context);
extern struct error error_no_memory; // Freeing it does nothing.
// For an allocation that has failed elsewhere. Without a guard, it calls the host's handler.
_Noreturn void memory_fail(void);

// Returns `memory` unless it is NULL.
RETURNS_NONNULL void *checked(void *memory);
RETURNS_NONNULL void *zeroed(size_t count, size_t size);
RETURNS_NONNULL void *resized(void *memory, size_t count, size_t size);

#define NEW(type) ((type *)zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)zeroed(count, sizeof(type)))

RETURNS_NONNULL char *string_copy(const char *text);
RETURNS_NONNULL char *string_slice(const char *text, size_t size);
RETURNS_NONNULL PRINTF(1) char *string_format(const char *format, ...);
RETURNS_NONNULL __attribute__((format(printf, 1, 0))) char *string_vformat(const char *format,
                                                                           va_list arguments);

// In a variadic function: its `format` and the arguments after it, as a new string.
#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = string_vformat(format, arguments);                                       \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

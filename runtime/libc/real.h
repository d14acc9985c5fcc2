// Finds the functions that the runtime's own definitions hide. Not for hooks: it calls libc.
#pragma once

#include <errno.h>

#include "base/runtime.h"

struct real {
    const char *name;
    void *_Atomic function;
};

// Makes a static struct real, or an array of them, known to reals_resolve().
#define REAL_LISTED __attribute__((section("real_list"), used, aligned(sizeof(struct real))))

// The next definition of its name, looked up once.
void *real_function(struct real *real);

// Looks all up, which must be done early: a lookup frees the text that dlerror() would give, and is
// not safe in a vfork child or a signal handler.
void reals_resolve(void);

// For a runtime that was not preloaded: takes the first definition of each, which the program has
// been using, in place of the next.
void reals_resolve_globally(void);

// The next definition of a name that is known here, with its type.
#define REAL(name)                                                                                 \
    ({                                                                                             \
        REAL_LISTED static struct real real_ = {#name, NULL};                                      \
        (__typeof__(&(name)))real_function(&real_);                                                \
    })

// A system call's result as libc gives it: -1 and errno for a failure.
static inline long libc_result(long result)
{
    enum { LARGEST_ERRNO = 4095 };
    if (result >= 0 || result < -LARGEST_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}

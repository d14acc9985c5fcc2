// Tells the recorder of followed calls. Nothing here changes errno, or is a cancellation point.
#pragma once

#include <ftrace-c/followed.h>

#include "base/runtime.h"
#include "session/connection.h"

// For code that may be waiting in libc when an attached runtime is released. It must use none of
// the runtime's state but through these functions, which look afresh at whether to do anything.
#define WRAPPER __attribute__((section("wrappers")))

static inline bool waits_are_followed(void)
{
    return settings.follows_waits && !session.is_disabled;
}

// A call that is under way.
struct wait {
    enum followed_call call;
    const long *arguments;
    uintptr_t slot; // 0 if it is not followed.
};

// `wait` has the rest already. For a futex, the operation is the second argument.
void report_begin(struct wait *wait);

// `result` is as the call gave it.
void report_end(const struct wait *wait, long result);

// A lock has been taken with no wait, by a call that returns to `caller`.
void report_locked(enum followed_call call, const long *arguments, void *caller);

// Comes before a release or a signal.
void report_wake(enum followed_call call, const long *arguments, void *caller);

// An object has been initialised, for calls such as this one.
void report_made(enum followed_call call, const long *arguments);

void report_pair(const int fds[2]);

// A new thread is about to run this function.
void report_thread(uintptr_t start);

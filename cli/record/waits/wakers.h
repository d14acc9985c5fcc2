// Joins each wait to the thread and the call path that ended it.
//
// That is the last release, signal or write on its object while it waited. Where several threads or
// paths did so, it is inferred, unless the kernel tells which.
#pragma once

#include "record/waits/waiter.h"

// In all of these, the waiter's clock is at the report, and `hooked` is the path of its open calls.

// For the steps of a RAW_WAIT that need no report.
void wakers_step(struct waiter *waiter, enum wait_step step, uint64_t address, uint32_t site,
                 uint32_t hooked);
// A short cut for STEP_LOCKED and then, at `end_ns` and `site`, STEP_RELEASED. False, with nothing
// done, unless the lock is known to be free.
bool wakers_hold(struct waiter *waiter, uint64_t address, uint64_t end_ns, uint32_t site,
                 uint32_t hooked);
// For any report but a begin or an end.
void wakers_take(struct waiter *waiter, const struct report *report, uint32_t hooked);

// Adds to the open waits.
struct open_wait *wakers_begin(struct waiter *waiter, const struct report *report, uint32_t hooked);
// Ends the last of those, and stores it.
struct wait_result wakers_end(struct waiter *waiter, const struct report *report);
// Stores them all as unfinished, with the holders of locks. `list` is as for waiter_store().
void wakers_list_open(struct waiter *waiter, uint64_t end_ns, wait_row_vec *list);

// The thread or its process is ending, which others may wait for.
void wakers_exit(struct waiter *waiter, bool is_of_process, uint32_t hooked);

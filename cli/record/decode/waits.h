// For --sched: a thread's context switches become waits among its events.
#pragma once

#include "record/thread.h"

// Starts following its context switches, unless `cause` is an errno already. Returns a descriptor
// that becomes readable when waits_collect() is due, or -1.
int waits_follow(struct thread *thread, int cause);

// Call it after looking at the thread's ring, so that all waits before those raw events are known.
// `is_idle` says that there are no new raw events.
void waits_collect(struct thread *thread, bool is_idle);

// Adds the waits that began before `time_ns`, up to `last_ns`: after that they were the tracer's.
void waits_take(struct thread *thread, uint64_t time_ns, uint64_t last_ns);

void waits_stop(struct thread *thread);

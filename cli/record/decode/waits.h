// For --sched: a thread's context switches become waits among its events.
#pragma once

#include "record/decode/state.h"

// Starts following its context switches. `tid` is its id here, or 0 if that is not known. Returns a
// descriptor that becomes readable when waits_collect() is due, or -1.
int waits_follow(struct thread_decoder *decoder, pid_t tid);

// Reads what the kernel has written since.
void waits_collect(struct thread_decoder *decoder);

// Waits are kept for the next raw event, which says if any were the tracer's; but not without end.
bool waits_are_many(const struct thread_decoder *decoder);

// Adds the waits that began before `time_ns`, up to `last_ns`: after that they were the tracer's.
void waits_take(struct thread_decoder *decoder, uint64_t time_ns, uint64_t last_ns);

// Adds all that lies before `now_ns`. The rest of a wait that is under way is added when it ends.
void waits_cut(struct thread_decoder *decoder, uint64_t now_ns);

// Likewise, and stops following the thread.
void waits_finish(struct thread_decoder *decoder, uint64_t end_ns);

// What waits_cut() would add, without `after_ns`.
struct off_cpu_record waits_pending(const struct thread_decoder *decoder, uint64_t now_ns);

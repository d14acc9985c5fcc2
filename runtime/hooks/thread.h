// A thread's start and end.
#pragma once

#include <pthread.h>

#include "base/thread_state.h"

// The kernel's id for a thread, with no system call. 0 if it has ended.
uint32_t thread_id_of(pthread_t thread);

// Reads the ids of the process and the thread, so that a vfork child will not put in its own.
void thread_identify(void);

// Gives this thread a ring, at its first call and again after a fork. False if there is none.
bool thread_attach(void);

// Moves this thread from a full ring to a larger one, if the recorder grants it.
bool thread_grow_ring(void);

// Arranges for the ends of threads to be noticed. Call once, from the constructor.
void thread_watch_exits(void);

// Sends every thread's next counted call the slow path.
void threads_withdraw_arc_counts(void);

void threads_close_counters(void);

// Ends the tracing of this process, and tells the recorder why. No hook reads a clock after it.
void threads_stop(enum stop_cause cause);

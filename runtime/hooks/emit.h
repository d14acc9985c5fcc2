// Writing to the thread's ring.
//
// A signal handler may write in the middle of any write, and may never come back. So nothing is
// reserved, and the ring has no holes. There are two ways to write:
//
// - The fast path is a restartable sequence that ends by moving the head. The kernel abandons it if
//   anything cuts in, so it needs only plain stores.
// - The slow path is one compare-and-swap that both claims the place at the head and fills it. A
//   writer that finds the place stamped for this lap moves the head for the writer that it
//   interrupted. This works without the kernel's help, with any clock, and from several CPUs.
#pragma once

#include "base/runtime.h"
#include "hooks/thread.h"

// Writes the counters that have moved. emit() does so before each call and return.
void emit_counter_values(void);

// Attaches the thread and waits for room as needed. False if the raw event could not be written.
bool emit(enum raw_kind kind, uint64_t body);

// Says that the time since `start_ticks` was the tracer's.
void emit_pause(uint64_t start_ticks);

// Writes a RAW_VALUE.
void emit_value(uint64_t label, uint64_t word);

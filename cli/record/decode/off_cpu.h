// For --waits: a thread's times off the CPU go to its followed calls, or become rows of their own.
#pragma once

#include "record/decode/state.h"

// Both do nothing without --waits.
// Takes a time off the CPU, of which the part after `last_ns` was the tracer's.
void off_cpu_take(struct thread_decoder *decoder, const struct wait *wait, uint64_t last_ns);
// Stores what is unfinished, and the thread's life so far. `list` is as for waiter_store().
void off_cpu_list_open(struct thread_decoder *decoder, uint64_t end_ns, wait_row_vec *list);

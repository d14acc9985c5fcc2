// For --waits: a thread's reports become rows of waits, and followed calls among its events.
#pragma once

#include "record/decode/state.h"

// Each does nothing without --waits.
void followed_init(struct thread_decoder *decoder);
// Moves the exact clock to a raw event. A coarse one is only for events.
void followed_advance(struct thread_decoder *decoder, uint64_t time_ns, uint64_t paused_ns);
// Takes any raw event that has a time, once the stack has.
void followed_take(struct thread_decoder *decoder, struct raw_event raw);
// A short cut for a run of raw events that are about waits. Returns how many it took.
size_t followed_take_run(struct thread_decoder *decoder, const struct raw_event *raw_events,
                         size_t count);

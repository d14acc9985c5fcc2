// Turns one thread's raw events into events that nest, with times, values and counters. They gather
// in `decoder->stack.events`, for the owner to empty.
#pragma once

#include "record/decode/state.h"

void thread_decoder_init(struct thread_decoder *decoder, struct drain_context *context,
                         struct process_state *process, struct thread_info *info);
void thread_decoder_fini(struct thread_decoder *decoder);

// Returns how many it took. It stops after a RAW_TOGGLE, before a RAW_THREAD and, unless
// `in_order`, before one that needs the raw events of the whole process in time order.
size_t thread_decoder_take(struct thread_decoder *decoder, const struct raw_event *raw_events,
                           const volatile uint64_t *readings, size_t count, bool in_order);

// Closes its open calls as cut, or opens them again, with no change to its stack.
void thread_decoder_restate(struct thread_decoder *decoder, bool opens);

// Closes its open calls at `end_ns`, or at its last raw event if that is later.
void thread_decoder_finish(struct thread_decoder *decoder, uint64_t end_ns);

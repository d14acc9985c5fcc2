// Turns what a thread's hooks have read into counter values, less the hooks' own part.
#pragma once

#include "record/decode/state.h"

// Takes a RAW_COUNTER or a RAW_COUNTER_LOST.
void readings_take_value(struct thread_decoder *decoder, struct raw_event raw);

// Takes a raw event's readings. Taking them again does nothing.
void readings_take(struct thread_decoder *decoder, enum reading_point point,
                   const volatile uint64_t *readings);

// For --heap: one thread's allocations become counter values, and its process's blocks.
#pragma once

#include "record/decode/state.h"

// Their places among the trace's counters, after those of perf.
enum { HEAP_BYTES, HEAP_BLOCKS, HEAP_LEAKED };

// For the kinds from RAW_ALLOCATED to RAW_REMAPPED. The thread's clocks must be at the raw event.
void allocations_take(struct thread_decoder *decoder, struct raw_event raw);

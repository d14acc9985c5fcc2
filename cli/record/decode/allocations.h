// For --heap: one thread's raw events about memory become counter values, and entries among its
// image's blocks.
#pragma once

#include "record/thread.h"

// Their places, from the pipeline's `first_heap_counter`.
enum { HEAP_BYTES, HEAP_BLOCKS, HEAP_LEAKED };

// For the kinds from RAW_ALLOCATED to RAW_REMAPPED. The thread's clocks must be at the raw event.
void allocations_take(struct thread *thread, struct raw_event raw);

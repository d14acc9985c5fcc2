// For --heap: one thread's cells about memory become readings, and entries among its image's
// blocks.
#pragma once

#include "record/thread.h"

// Their places, from the pipeline's `first_heap_counter`.
enum { HEAP_BYTES, HEAP_BLOCKS, HEAP_LEAKED };

// For the kinds from CELL_ALLOCATED to CELL_REMAPPED. The task's clocks must be at the cell.
void allocations_take(struct task *task, struct cell cell);

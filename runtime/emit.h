// Writing to the thread's ring.
//
// A signal handler may write in the middle of any write, and may never come back. So nothing is
// reserved: one compare-and-swap both claims a cell and fills it, and fails if a handler got there
// first. The head moves afterwards. A writer that finds the head cell already stamped moves the
// head for the writer it interrupted. The ring therefore has no holes and its times never go back.
#pragma once

#include "runtime.h"
#include "thread.h"

// Writes a cell at `index`, the ring's head as just read. False if another writer got in between.
HOT bool emit_at(struct ring *ring, uint64_t mask, uint64_t index, enum cell_kind kind,
                 uint64_t body, uint64_t ticks, bool locked)
{
    struct cell *cell = &ring->cells[index & mask];
    struct cell old = {ONCE(cell->head), ONCE(cell->body)};
    uint64_t stamp = cell_stamp(index);
    if ((old.head & CELL_STAMP_MASK) == stamp || ring->head != index)
        return false;
    struct cell value = {ticks << CELL_TICKS_SHIFT | kind << CELL_STAMP_BITS | stamp, body};
    return arch_swap_cell(cell, old, value, locked);
}

// Attaches the thread and waits for room as needed. False if the cell could not be written.
bool emit(enum cell_kind kind, uint64_t body);

// The common case of emit(), for a thread that has a lane. If it fails, call emit().
HOT bool emit_fast(enum cell_kind kind, uint64_t body)
{
    struct lane *lane = this_thread.lane;
    struct ring *ring = lane->ring;
    if (!ring)
        return false;
    uint64_t index = ring->head;
    if (index >= lane->limit || !emit_at(ring, lane->mask, index, kind, body, cpu_ticks(), false))
        return false;
    arch_advance(&ring->head,
                 index); // x86 keeps stores in order: the recorder sees the cell first.
    return true;
}

// Says that the time since `start_ticks` was the tracer's.
void emit_pause(uint64_t start_ticks);

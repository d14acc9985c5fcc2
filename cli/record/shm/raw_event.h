// The parts of a cell, which may be garbage.
#pragma once

#include <ftrace-c/session.h>

// CELL_KIND_COUNT if the cell has no stamp.
static inline enum cell_kind cell_kind(struct cell cell)
{
    bool stamped = (cell.head & CELL_STAMP_MASK & ~CELL_LAP_MASK) == CELL_STAMP;
    return stamped ? (uint16_t)cell.head >> CELL_STAMP_BITS : CELL_KIND_COUNT;
}

static inline uint64_t cell_slot(struct cell cell)
{
    return (cell.body >> CELL_FUNCTION_BITS) * sizeof(uint64_t);
}

static inline uint32_t cell_function(struct cell cell)
{
    return cell.body & CELL_FUNCTION_MASK;
}

// Making a module's code writable for a moment.
#pragma once

#include "base/runtime.h"

// A module's segment of code. Its start is 0 for any other kind.
struct segment {
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    int protection;
};

// Code is served in stretches, each so short that there is room to spare for its area.
enum { AREAS_PER_REACH = 4 };

// The code from `start` to `end` must be able to branch `bytes` either way.
struct reach {
    uintptr_t start;
    uintptr_t end;
    uintptr_t bytes;
};

// For branches in [start, end), which are the file's addresses. A long reach is made to serve the
// whole module, whose data a trampoline may refer to.
static inline struct reach segment_reach(const struct segment *segment, uint64_t start,
                                         uint64_t end, uintptr_t bytes)
{
    return bytes == ARCH_LONG_REACH_BYTES
               ? (struct reach){segment->bias, segment->end, bytes}
               : (struct reach){segment->bias + start, segment->bias + end, bytes};
}

// Makes the segment writable, and gives memory that is in reach. NULL if either fails. Other
// threads may be running the code, so it stays executable.
void *segment_open(const struct segment *segment, struct reach reach, size_t near_bytes);
void segment_close(const struct segment *segment);

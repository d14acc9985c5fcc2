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

// Makes the segment writable, and gives memory that 32-bit distances reach from all of it. NULL if
// either fails. Other threads may be running the code, so it stays executable.
void *segment_open(const struct segment *segment, size_t near_bytes);
void segment_close(const struct segment *segment);

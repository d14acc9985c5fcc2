// Each thread's life, split by what it was doing. Only the range of time applies, and no filter.
#pragma once

#include "query/waits.h"

enum life_part {
    LIFE_WHOLE,
    LIFE_RUNNING,
    LIFE_READY,
    LIFE_LOCK,
    LIFE_IO,
    LIFE_SLEEP,
    LIFE_OTHER,
    LIFE_PART_COUNT
};

struct life {
    uint64_t ns[LIFE_PART_COUNT];
    bool has_states; // Else it was running whenever it was in no followed call.
};

// One for each thread.
struct life *lives_new(const struct query *query);

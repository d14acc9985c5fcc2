// Counting calls without timing them. The counts are in shared memory, so they outlast the process.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

enum {
    ARC_TABLE_GROWTH_BITS = 2,
    ARC_TABLE_LIMIT = (ARC_TABLE_MOST_BITS - ARC_TABLE_LEAST_BITS) / ARC_TABLE_GROWTH_BITS + 1
};

// One thread's. A zeroed one is empty.
struct arc_counts {
    struct arc_entry *_Atomic tables[ARC_TABLE_LIMIT]; // Only the last is added to.
    uint32_t epoch;
    bool is_refused;
};

// Counts a call in the attached thread, or else as lost. `caller` is 0 if only the return address
// can tell it, and `is_called` says that a call instruction made this call.
void arc_counts_add(const struct site *site, uint32_t caller, bool is_called);

// For those of a thread that is gone.
void arc_counts_close(struct arc_counts *arc_counts);

// After code has been unloaded: its addresses may come to mean other functions.
void arc_counts_forget_addresses(void);

// Counting calls without timing them. The counts are in shared memory, so they outlast the process.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

enum {
    TALLY_GROWTH_BITS = 2,
    TALLY_LIMIT = (TALLY_MOST_BITS - TALLY_LEAST_BITS) / TALLY_GROWTH_BITS + 1
};

// One thread's. A zeroed one is empty.
struct tallies {
    struct tally_entry *_Atomic tables[TALLY_LIMIT]; // Only the last is added to.
    uint32_t epoch;
    bool is_refused;
};

// Counts a call in the attached thread, or else as lost. `caller` is 0 if only the return address
// can tell it, and `is_called` says that a call instruction made this call.
void tally_add(const struct site *site, uint32_t caller, bool is_called);

// For those of a thread that is gone.
void tallies_close(struct tallies *tallies);

// After code has been unloaded: its addresses may come to mean other functions.
void tallies_forget_addresses(void);

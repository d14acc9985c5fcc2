// Counting calls without timing them. The counts are in shared memory, so they outlast the process.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

// Counts a call in the attached thread, or else as lost. `caller` is 0 if only the return address
// can tell it, and `is_called` says that a call instruction made this call.
void arc_counts_add(const struct site *site, uint32_t caller, bool is_called);

// After code has been unloaded: its addresses may come to mean other functions.
void arc_counts_forget_addresses(void);

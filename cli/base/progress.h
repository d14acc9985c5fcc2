// Counts the chunks of a walk, and tells the host.
#pragma once

#include <stdatomic.h>

#include "base/host.h"

struct progress {
    uint64_t total;
    _Atomic uint64_t done;
};

// Safe from any thread. `progress` may be NULL.
static inline void progress_add(struct progress *progress, uint64_t amount)
{
    if (progress && progress->total && host.show_progress)
        host.show_progress(atomic_fetch_add(&progress->done, amount) + amount, progress->total);
}

// With a total of 0, it tells nothing.
static inline void progress_init(struct progress *progress, uint64_t total)
{
    *progress = (struct progress){.total = total};
    progress_add(progress, 0);
}

static inline void progress_fini(struct progress *progress)
{
    if (progress->total && host.show_progress)
        host.show_progress(0, 0);
}

// A percentage on stderr, shown only on a terminal and only once work has taken a while.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
    uint64_t total;
    _Atomic uint64_t done;
    _Atomic uint64_t next_ns;
    _Atomic bool shown;
};

void progress_init(struct progress *progress, uint64_t total);

// Safe from any thread. `progress` may be NULL.
void progress_add(struct progress *progress, uint64_t amount);

// Clears the line.
void progress_fini(struct progress *progress);

// For good, as something else has taken the screen.
void progress_hide(void);

// Finds the runtime, and gives it a path that LD_PRELOAD can hold and the program can read.
#pragma once

#include "base/error.h"

#define RUNTIME_NAME "libftrace-c.so"

struct preload {
    char *path;
    char *directory; // A temporary one that holds `path`, or NULL.
};

// The runtime's own path: beside the executable, or where it is installed relative to it.
// The one `for_heap` also defines the allocation functions.
struct error *preload_locate(bool for_heap, char **path);

struct error *preload_init(struct preload *preload, bool for_heap);
void preload_fini(struct preload *preload);

// Memory without malloc. Everything is safe from any thread and from signal handlers.
#pragma once

#include "base/runtime.h"

// Zeroed pages, or NULL.
void *memory_map(size_t size);

// At most a page of zeroed memory, aligned to a cache line and never freed. NULL if there is none.
void *memory_take(size_t size);

// Likewise, but a forked child sees it zeroed again.
void *memory_take_wiped(size_t size);

// Takes the page faults of a range now, where the kernel can (Linux 5.14).
void memory_touch(const void *start, size_t size, bool for_writing);

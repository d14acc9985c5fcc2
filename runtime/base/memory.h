// Memory without malloc. Everything is safe from any thread and from signal handlers.
#pragma once

#include "base/runtime.h"

// The largest that the CPU has, until join_read_key() has learnt the kernel's.
extern size_t page_bytes INTERNAL;

static inline size_t whole_pages(size_t size)
{
    return (size + page_bytes - 1) & -page_bytes;
}

// Zeroed pages, or NULL.
void *memory_map(size_t size);

// Sets some aside for memory_map(), before a sandbox forbids getting more.
void memory_reserve(void);

// At most LEAST_PAGE_BYTES of zeroed memory, aligned to a cache line and never freed. NULL if there
// is none.
void *memory_take(size_t size);

// Likewise, but a forked child sees it zeroed again.
void *memory_take_wiped(size_t size);

// For a forked child: zeroes that memory if the kernel has not, as gVisor and some sandboxes do
// not.
void memory_wipe(void) INTERNAL;

// Takes the page faults of a range now, where the kernel can (Linux 5.14).
void memory_touch(const void *start, size_t size, bool for_writing);

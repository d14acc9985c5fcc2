// Memory without malloc. Everything is safe from any thread and from signal handlers.
#pragma once

#include "base/runtime.h"

// The largest that the CPU has, until join_read_key() has learnt the kernel's.
extern size_t page_bytes INTERNAL;

extern struct attachment attachment INTERNAL;

static inline size_t whole_pages(size_t size)
{
    return (size + page_bytes - 1) & -page_bytes;
}

// Zeroed pages, or NULL.
void *memory_map(size_t size);

// The same for pages that are not given back before a release.
void *memory_map_kept(size_t size);

// Has a release unmap these pages.
void memory_keep(const void *start, size_t size);
void memory_give_back(const struct kept_memory *list);

// Sets some aside for memory_map(), before a sandbox forbids getting more.
void memory_reserve(void);

// At most LEAST_PAGE_BYTES of zeroed memory, aligned to a cache line and never freed. NULL if there
// is none.
void *memory_take(size_t size);

// Likewise, but a forked child sees it zeroed again.
void *memory_take_wiped(size_t size);

// Has a forked child zero that memory if the kernel does not, as under gVisor and some sandboxes.
// It calls libc.
void memory_watch_forks(void);

// Where the runtime's own variables end.
char *memory_bss_end(void);

// Takes the page faults of a range now, where the kernel can (Linux 5.14).
void memory_touch(const void *start, size_t size, bool for_writing);

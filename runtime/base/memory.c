#include "base/memory.h"

#include <sys/mman.h>

enum { BLOCK_BYTES = 1 << 16, LINE_BYTES = 64 };

enum { RESERVE_BYTES = 16 << 20 };
size_t page_bytes = CPU_LARGEST_PAGE_BYTES;

static char *_Atomic reserve;
static _Atomic size_t reserve_used_bytes;

static void *map_fresh(size_t size)
{
    long address = SYS(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    return address < 0 ? NULL : (void *)address;
}

void memory_reserve(void)
{
    if (!reserve)
        reserve = map_fresh(RESERVE_BYTES);
}

void *memory_map(size_t size)
{
    void *fresh = map_fresh(size);
    if (fresh || !reserve || size > RESERVE_BYTES / 4)
        return fresh;
    size = whole_pages(size);
    size_t start = atomic_fetch_add(&reserve_used_bytes, size);
    return start + size <= RESERVE_BYTES ? reserve + start : NULL;
}

// Those that the kernel would not wipe. Each begins with the next.
static char *_Atomic unwiped_blocks;

// A cursor holds a block's page number above the count of its used bytes.
static void *take(_Atomic uint64_t *cursor, size_t size, bool wiped)
{
    enum { USED_BITS = 20, USED_MASK = (1 << USED_BITS) - 1 };
    size = (size + LINE_BYTES - 1) & -(size_t)LINE_BYTES;

    uint64_t seen = atomic_load(cursor);
    while (seen && (seen & USED_MASK) + size <= BLOCK_BYTES)
        if (atomic_compare_exchange_weak(cursor, &seen, seen + size))
            return (void *)((seen >> USED_BITS) * LEAST_PAGE_BYTES + (seen & USED_MASK));

    char *block = memory_map(BLOCK_BYTES);
    if (!block)
        return NULL;
    size_t start = 0;
    if (wiped && SYS(madvise, block, BLOCK_BYTES, MADV_WIPEONFORK) < 0) {
        *(char **)block = atomic_exchange(&unwiped_blocks, block);
        start = LINE_BYTES;
    }
    // If two threads get here at once, the rest of one block goes unused.
    atomic_store(cursor, (uintptr_t)block / LEAST_PAGE_BYTES << USED_BITS | (start + size));
    return block + start;
}

void memory_wipe(void)
{
    for (char *block = unwiped_blocks; block; block = *(char **)block)
        __builtin_memset(block + LINE_BYTES, 0, BLOCK_BYTES - LINE_BYTES);
}

void *memory_take(size_t size)
{
    static _Atomic uint64_t cursor;
    return take(&cursor, size, false);
}

void *memory_take_wiped(size_t size)
{
    static _Atomic uint64_t cursor;
    return take(&cursor, size, true);
}

void memory_touch(const void *start, size_t size, bool for_writing)
{
    size_t before = (uintptr_t)start % page_bytes;
    SYS(madvise, (uintptr_t)start - before, size + before,
        for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

// Compilers call these for large structs. libc's use vector registers, and may not be bound yet.
INTERNAL void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}

INTERNAL void *memcpy(void *to, const void *from, size_t size)
{
    copy_bytes(to, from, size);
    return to;
}

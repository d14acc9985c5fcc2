#include "base/memory.h"

#include <link.h>
#include <sys/mman.h>

enum { BLOCK_BYTES = 1 << 16, LINE_BYTES = 64 };

enum { RESERVE_BYTES = 16 << 20 };
size_t page_bytes = CPU_LARGEST_PAGE_BYTES;

LASTING struct attachment attachment;
EXPORT extern struct attachment ftrace_c_attachment __attribute__((alias("attachment")));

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

static void keep_in(struct kept_memory *entry, const void *start, size_t size)
{
    *entry = (struct kept_memory){attachment.kept, (uintptr_t)start, size};
    while (!atomic_compare_exchange_weak(&attachment.kept, &entry->next, entry)) {
    }
}

// An entry lies in a block that is further down the list.
void memory_give_back(const struct kept_memory *list)
{
    while (list) {
        struct kept_memory entry = *list;
        SYS(munmap, entry.start, entry.size_bytes);
        list = entry.next;
    }
}

// Those that the kernel would not wipe. Each begins with the next.
static char *_Atomic unwiped_blocks;

// A cursor holds a block's page number above the count of its used bytes. `wiped` is NULL for plain
// memory, and else gets any new block.
static void *take(_Atomic uint64_t *cursor, size_t size, char **wiped)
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
    size_t start = wiped ? 0 : LINE_BYTES;
    if (wiped)
        *wiped = block;
    else
        keep_in((struct kept_memory *)block, block, BLOCK_BYTES);
    if (wiped && SYS(madvise, block, BLOCK_BYTES, MADV_WIPEONFORK) < 0) {
        *(char **)block = atomic_exchange(&unwiped_blocks, block);
        start = LINE_BYTES;
    }
    // If two threads get here at once, the rest of one block goes unused.
    atomic_store(cursor, (uintptr_t)block / LEAST_PAGE_BYTES << USED_BITS | (start + size));
    return block + start;
}

static void wipe(void)
{
    for (char *block = unwiped_blocks; block; block = *(char **)block)
        __builtin_memset(block + LINE_BYTES, 0, BLOCK_BYTES - LINE_BYTES);
}

// pthread_atfork() is a wrapper for this, in the start-up files.
int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                      void *module);

void memory_watch_forks(void)
{
    LASTING static bool is_done;
    if (!is_done)
        __register_atfork(NULL, NULL, wipe, NULL);
    is_done = true;
}

void *memory_take(size_t size)
{
    static _Atomic uint64_t cursor;
    return take(&cursor, size, NULL);
}

void *memory_take_wiped(size_t size)
{
    static _Atomic uint64_t cursor;
    char *block = NULL;
    void *memory = take(&cursor, size, &block);
    memory_keep(block, BLOCK_BYTES);
    return memory;
}

void memory_keep(const void *start, size_t size)
{
    struct kept_memory *entry = start && attachment.is_attached ? memory_take(sizeof *entry) : NULL;
    if (entry)
        keep_in(entry, start, size);
}

void *memory_map_kept(size_t size)
{
    void *memory = memory_map(size);
    memory_keep(memory, size);
    return memory;
}

char *memory_bss_end(void)
{
    extern ElfW(Ehdr) __ehdr_start INTERNAL;
    const ElfW(Phdr) *segment = (const void *)((char *)&__ehdr_start + __ehdr_start.e_phoff);
    while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
        segment++;
    return (char *)&__ehdr_start + segment->p_vaddr + segment->p_memsz;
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

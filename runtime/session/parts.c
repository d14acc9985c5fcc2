#include "session/parts.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "session/connection.h"
#include "session/join.h"

enum { WINDOW_MOST_BYTES = 256 << 20, WINDOW_LEAST_BYTES = 1 << 20 };

// A view of the session's beginning, or NULL.
static char *_Atomic window;
static size_t window_bytes;

static bool is_in_window(const void *part)
{
    return window && (uintptr_t)part - (uintptr_t)window < window_bytes;
}

// A copy of the session's mapping needs no descriptor, which the program might notice, and works
// after a chroot or a change of user. But it takes address space, and valgrind refuses it.
static void *map(uint64_t offset, size_t size)
{
    long copy = SYS(mremap, &session, 0, offset + size, MREMAP_MAYMOVE);
    if (copy < 0)
        return join_map(NULL, offset, size);
    if (offset)
        SYS(munmap, copy, offset);
    return (char *)copy + offset;
}

void *part_map(const struct reply *reply, int protection)
{
    if (!reply->size_bytes)
        return NULL;
    bool is_in_view = window && reply->offset + reply->size_bytes <= window_bytes;
    char *part = is_in_view ? window + reply->offset : map(reply->offset, reply->size_bytes);
    if (part && !is_in_view && !(protection & PROT_WRITE))
        SYS(mprotect, part, reply->size_bytes, protection);
    // The fast path must take no page fault. A read maps a shared page for writing too, but an
    // Armv8.0 core would still fault to mark it as dirty.
    if (part && protection & PROT_WRITE && !CPU_MARKS_DIRTY_PAGES)
        memory_touch(part, reply->size_bytes, true);
    for (size_t at = 0; part && protection & PROT_WRITE && at < reply->size_bytes; at += page_bytes)
        (void)ONCE(part[at]);
    return part;
}

void part_unmap(const void *part, size_t size)
{
    if (!is_in_window(part))
        SYS(munmap, part, size);
}

void part_disown(void *part, size_t size)
{
    if (is_in_window(part))
        return;
    SYS(mmap, part, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    memory_keep(part, size);
}

void parts_reserve(void)
{
    SYS(munlock, &session, sizeof session); // Else all of a copy would be made resident.
    for (size_t size = WINDOW_MOST_BYTES; !window && size >= WINDOW_LEAST_BYTES; size /= 4) {
        char *view = map(0, size);
        if (!view)
            continue;
        SYS(madvise, view, size, MADV_DONTDUMP);
        window_bytes = size;
        window = view;
    }
}

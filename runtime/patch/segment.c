#include "patch/segment.h"

#include <sys/mman.h>

#include "base/memory.h"

static long map_at(uintptr_t wanted, size_t size)
{
    return SYS(mmap, wanted & -page_bytes, size, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

// It stays within a gigabyte, which leaves the rest of a long reach for the module's data.
static void *map_below(const struct segment *segment, struct reach reach, size_t size)
{
    enum { MOST_BYTES = 1 << 30 };
    uintptr_t bytes = reach.bytes < MOST_BYTES ? reach.bytes : MOST_BYTES;
    uintptr_t start = segment->start;
    for (uintptr_t gap = size; gap < start && gap + (reach.end - start) < bytes; gap += gap / 2) {
        long address = map_at(start - gap, size);
        if (address > 0 && address + bytes > reach.end && address + size < reach.start + bytes)
            return (void *)address;
        if (address > 0)
            SYS(munmap, address, size);
    }
    return NULL;
}

// A position-dependent executable has only 4 MB below it. The heap grows up from its end, so this
// takes the highest place that is in reach.
static void *map_above(const struct segment *segment, struct reach reach, size_t size)
{
    for (uintptr_t gap = size; gap + (segment->end - reach.start) < reach.bytes;
         gap += gap / 2 + size) {
        uintptr_t wanted = (reach.start + reach.bytes - gap) & -page_bytes;
        long address = map_at(wanted, size);
        if (address < 0 || (uintptr_t)address == wanted)
            return address < 0 ? NULL : (void *)address;
        SYS(munmap, address, size);
    }
    return NULL;
}

static bool protect(const struct segment *segment, int protection)
{
    uintptr_t page = segment->start & -page_bytes;
    return attachment.is_attached || SYS(mprotect, page, segment->end - page, protection) == 0;
}

void *segment_open(const struct segment *segment, struct reach reach, size_t near_bytes)
{
    size_t size = whole_pages(near_bytes);
    void *near = map_below(segment, reach, size);
    near = near ? near : map_above(segment, reach, size);
    return near && protect(segment, segment->protection | PROT_WRITE) ? near : NULL;
}

void segment_close(const struct segment *segment)
{
    protect(segment, segment->protection);
}

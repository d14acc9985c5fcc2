#include "patch/segment.h"

#include <sys/mman.h>

static void *map_near(const struct segment *segment, size_t size)
{
    enum { REACH_BYTES = 1 << 30 };
    uintptr_t start = segment->start;
    size = (size | (SESSION_PAGE_BYTES - 1)) + 1;
    for (uintptr_t gap = size; gap < start && gap + (segment->end - start) < REACH_BYTES;
         gap += gap / 2) {
        long address = SYS(mmap, (start - gap) & -(uintptr_t)SESSION_PAGE_BYTES, size,
                           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (address > 0 && segment->end - address + REACH_BYTES < 2 * (uintptr_t)REACH_BYTES)
            return (void *)address;
        if (address > 0)
            SYS(munmap, address, size);
    }
    return NULL;
}

// A position-dependent executable has only 4 MB below it. The heap grows up from its end, so this
// takes the highest place that reaches all of it, short of ASan's shadow.
static void *map_above(const struct segment *segment, size_t size)
{
    enum { REACH_BYTES = INT32_MAX - (1 << 20) };
    for (uintptr_t gap = size; gap + (segment->end - segment->bias) < REACH_BYTES;
         gap += gap / 2 + size) {
        uintptr_t wanted = (segment->bias + REACH_BYTES - gap) & -(uintptr_t)SESSION_PAGE_BYTES;
        long address =
            SYS(mmap, wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (address < 0 || (uintptr_t)address == wanted)
            return address < 0 ? NULL : (void *)address;
        SYS(munmap, address, size);
    }
    return NULL;
}

static bool protect(const struct segment *segment, int protection)
{
    uintptr_t page = segment->start & -(uintptr_t)SESSION_PAGE_BYTES;
    return SYS(mprotect, page, segment->end - page, protection) == 0;
}

void *segment_open(const struct segment *segment, size_t near_bytes)
{
    void *near = map_near(segment, near_bytes);
    near = near ? near : map_above(segment, near_bytes);
    return near && protect(segment, segment->protection | PROT_WRITE) ? near : NULL;
}

void segment_close(const struct segment *segment)
{
    protect(segment, segment->protection);
}

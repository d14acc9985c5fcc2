#include "patch/patches.h"

#include <sys/mman.h>

#include "session/connection.h"

// The trampolines of one segment. They are never unmapped.
struct area {
    struct area *next;
    size_t count;
    struct trampoline items[];
};

static struct area *_Atomic areas;

uintptr_t patches_origin(uintptr_t address)
{
    for (const struct area *area = areas; area; area = area->next) {
        size_t index = (address - (uintptr_t)area->items) / sizeof *area->items;
        if (index < area->count)
            return area->items[index].origin;
    }
    return address;
}

// Not if it is patched already, or has a debugger's breakpoint.
static bool is_due(const struct segment *segment, const struct patch *patch)
{
    uintptr_t address = segment->bias + patch->address;
    return address >= segment->start && address + sizeof patch->old <= segment->end &&
           same_bytes((const char *)address, (const char *)patch->old, sizeof patch->old);
}

static void fill(struct trampoline *trampoline, const struct patch *patch, uintptr_t bias)
{
    trampoline->origin = bias + patch->address;
    trampoline->hook = (uintptr_t)arch_hook_fentry;
    copy_bytes(trampoline->code, patch->code, sizeof patch->code);
    for (size_t i = 0; i < sizeof patch->fixups && patch->fixups[i]; i++) {
        uint32_t distance = 0;
        uint8_t *place =
            trampoline->code + patch->fixups[i] % (sizeof patch->code - sizeof distance);
        copy_bytes(&distance, place, sizeof distance);
        distance += bias - (uintptr_t)trampoline->code;
        copy_bytes(place, &distance, sizeof distance);
    }
}

void patches_apply(const struct segment *segment, const void *changes)
{
    const struct patches *all = changes;
    size_t due = 0;
    for (size_t i = 0; i < all->count; i++)
        due += is_due(segment, &all->items[i]);
    size_t size = sizeof(struct area) + due * sizeof(struct trampoline);
    struct area *area = due ? segment_open(segment, size) : NULL;
    if (!area) {
        connection_count_loss(RUNTIME_LOST_PATCHES, due);
        return;
    }
    for (size_t i = 0; i < all->count && area->count < due; i++)
        if (is_due(segment, &all->items[i]))
            fill(&area->items[area->count++], &all->items[i], segment->bias);
    area->next = areas;
    areas = area;
    bool can_run = SYS(mprotect, area, size, PROT_READ | PROT_EXEC) == 0;
    connection_count_loss(RUNTIME_LOST_PATCHES, can_run ? 0 : due);
    for (size_t i = 0, done = 0; can_run && i < all->count && done < area->count; i++)
        if (area->items[done].origin == segment->bias + all->items[i].address)
            arch_write_branch(segment->bias + all->items[i].address, all->items[i].is_call,
                              (uintptr_t)area->items[done++].code);
    segment_close(segment);
}

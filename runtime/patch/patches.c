#include "patch/patches.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "patch/changes.h"
#include "session/connection.h"
#include "session/modules.h"

// The trampolines of one stretch of code, one for each patch; that of a patch which was not due is
// zero. Only a release unmaps them.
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

bool patches_may_hook_return(uintptr_t returns_to)
{
    extern const char __ehdr_start[] INTERNAL;
    extern const char __bss_start[] INTERNAL;
    bool is_own = returns_to - (uintptr_t)__ehdr_start < (uintptr_t)(__bss_start - __ehdr_start);
    return !settings.patches || is_own || modules_slot_rule(returns_to - 1).base != SLOT_UNKNOWN ||
           !connection_ask((struct request){REQUEST_GENERATED, .address = returns_to - 1}).id;
}

static bool has_room(const struct segment *segment, uintptr_t address)
{
    return address >= segment->start && address + sizeof((struct patch){0}.old) <= segment->end;
}

// Not if it is patched already, or has a debugger's breakpoint.
static bool is_due(const struct segment *segment, const struct patch *patch)
{
    uintptr_t address = segment->bias + patch->address;
    return has_room(segment, address) && has_room(segment, address + patch->hop) &&
           same_bytes((const char *)address, (const char *)patch->old, sizeof patch->old);
}

static void fill(struct trampoline *trampoline, const struct patch *patch, uintptr_t bias)
{
    trampoline->origin = bias + patch->address;
    trampoline->hook = (uintptr_t)arch_hook_fentry;
    trampoline->probe_hook = (uintptr_t)arch_hook_probe;
    copy_bytes(trampoline->code, patch->code, sizeof patch->code);
    for (size_t i = 0; i < sizeof patch->fixups && patch->fixups[i]; i++)
        arch_fix_up(trampoline->code, patch->fixups[i], bias);
}

// A program works out a static probe's arguments only while its semaphore is above 0.
static void raise_semaphore(uint16_t *semaphore)
{
    struct change change = {(uintptr_t)semaphore, .size_bytes = sizeof *semaphore};
    copy_bytes(change.new, &(uint16_t){*semaphore + 1}, sizeof *semaphore);
    if (attachment.is_attached)
        changes_add(change);
    else
        ++*semaphore;
}

static void lead_to(const struct trampoline *trampoline, const struct patch *patch)
{
    if (!arch_patch_prepare(patch, trampoline)) {
        connection_ask((struct request){REQUEST_NO_ROOM, .address = trampoline->origin});
        return;
    }
    struct change branch = arch_patch_branch(patch, trampoline);
    branch.is_detour = patch->hop;
    changes_add(branch);
    if (patch->hop)
        changes_add(arch_patch_hop(patch, trampoline));
    for (size_t i = 0; i < PATCH_MOST_PROBES && patch->semaphores[i]; i++)
        raise_semaphore((uint16_t *)(trampoline->origin + patch->semaphores[i]));
}

// A run that fails is tried again, at start-up and after each dlclose, but is lost only once.
static void count_loss(uintptr_t start, size_t function_count)
{
    enum { MOST_REMEMBERED = 256 };
    static uintptr_t failed[MOST_REMEMBERED];
    static size_t failed_count;
    for (size_t i = 0; i < failed_count; i++)
        if (failed[i] == start)
            return;
    if (failed_count < MOST_REMEMBERED)
        failed[failed_count++] = start;
    connection_count_loss(RUNTIME_LOST_PATCHES, function_count);
}

// `due` of the run's patches are, among them its first and its last.
static void apply_run(const struct segment *segment, const struct patch *patches,
                      struct trampoline_run run, size_t due)
{
    struct reach reach =
        segment_reach(segment, patches->address, patches[run.count - 1].address + CPU_PATCH_BYTES,
                      arch_patch_reach(patches));
    size_t size = sizeof(struct area) + run.count * sizeof(struct trampoline);
    struct area *area = segment_open(segment, reach, size);
    if (!area) {
        count_loss(segment->bias + patches->address, due);
        return;
    }

    for (size_t i = 0; i < run.count; i++)
        if (is_due(segment, &patches[i]))
            fill(&area->items[i], &patches[i], segment->bias);
    area->count = run.count;
    area->next = areas;
    if (SYS(mprotect, area, size, PROT_READ | PROT_EXEC) == 0) {
        areas = area;
        memory_keep(area, size);
        run.start = (uintptr_t)area->items;
        connection_ask((struct request){REQUEST_TRAMPOLINES, .trampolines = run});
        for (size_t i = 0; i < run.count; i++)
            if (area->items[i].origin)
                lead_to(&area->items[i], &patches[i]);
    } else {
        SYS(munmap, area, size);
        count_loss(segment->bias + patches->address, due);
    }
    segment_close(segment);
}

static bool may_share_area(const struct patch *first, const struct patch *other)
{
    uintptr_t reach = arch_patch_reach(first);
    return reach == arch_patch_reach(other) &&
           other->address - first->address < reach / AREAS_PER_REACH;
}

void patches_apply(const struct segment *segment, const void *changes)
{
    const struct patches *all = changes;
    struct trampoline_run run = {.origin = segment->start};
    size_t due = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (!is_due(segment, &all->items[i]))
            continue;
        if (due && !may_share_area(&all->items[run.first], &all->items[i])) {
            apply_run(segment, &all->items[run.first], run, due);
            due = 0;
        }
        run.first = due++ ? run.first : i;
        run.count = i + 1 - run.first;
    }
    if (due)
        apply_run(segment, &all->items[run.first], run, due);
}

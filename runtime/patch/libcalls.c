#include "patch/libcalls.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "patch/changes.h"
#include "session/connection.h"

extern const char arch_thunks[] INTERNAL;

// By thunk. Each jumps through the address that its `got_slot` points to.
struct import {
    const void *got_slot;
    uint32_t function;
    uint8_t action;
} libcall_imports[THUNK_COUNT];
_Static_assert(sizeof(struct import) == IMPORT_BYTES,
               "a thunk finds its import at a fixed distance");

static size_t import_count;

enum { STRETCH_BYTES = ARCH_BRANCH_REACH_BYTES / AREAS_PER_REACH };

struct function libcalls_function(uintptr_t address)
{
    size_t index = (address - (uintptr_t)arch_thunks) / THUNK_BYTES;
    if (index >= THUNK_COUNT)
        return (struct function){0};
    return (struct function){.id = libcall_imports[index].function,
                             .action = libcall_imports[index].action};
}

// 0 if none is left. A library that is loaded again at the same place gets the same ones.
static uintptr_t thunk_for(struct import wanted)
{
    size_t index = import_count;
    while (index && (libcall_imports[index - 1].got_slot != wanted.got_slot ||
                     libcall_imports[index - 1].function != wanted.function))
        index--;
    if (!index && import_count < THUNK_COUNT) {
        libcall_imports[import_count] = wanted;
        index = ++import_count;
    }
    return index ? (uintptr_t)arch_thunks + (index - 1) * THUNK_BYTES : 0;
}

// Whether the instruction is in the segment, and still goes through the loader's word.
static bool is_due(const struct segment *segment, const struct redirection *it)
{
    uintptr_t operand = segment->bias + it->operand;
    return operand >= segment->start && operand + sizeof(uint32_t) <= segment->end &&
           arch_names_word(operand, segment->bias + it->got_slot);
}

// Whether it is due, and in the stretch of code that begins at `start`.
static bool is_due_from(const struct segment *segment, const struct redirection *it, uint64_t start)
{
    return it->operand - start < STRETCH_BYTES && is_due(segment, it);
}

static void redirect_stretch(const struct segment *segment, const struct redirections *all,
                             uint64_t start)
{
    size_t due = 0;
    uint64_t end = start;
    for (const struct redirection *it = all->items; it < all->items + all->count; it++) {
        if (is_due_from(segment, it, start)) {
            due++;
            end = it->operand > end ? it->operand : end;
        }
    }
    size_t size = due * sizeof(struct arch_veneer);
    struct arch_veneer *veneers =
        due ? segment_open(segment, segment_reach(segment, start, end, ARCH_BRANCH_REACH_BYTES),
                           size)
            : NULL;
    if (!veneers) {
        connection_count_loss(RUNTIME_LOST_LIBCALLS, due);
        return;
    }

    memory_keep(veneers, size);
    uintptr_t thunk = 0;
    size_t count = 0;
    for (const struct redirection *it = all->items, *last = NULL; it < all->items + all->count;
         it++) {
        if (!is_due_from(segment, it, start))
            continue;
        if (!last || last->got_slot != it->got_slot)
            thunk =
                thunk_for((struct import){.got_slot = (const void *)(segment->bias + it->got_slot),
                                          .function = it->function,
                                          .action = it->action});
        last = it;
        if (thunk)
            arch_fill_veneer(&veneers[count++], segment->bias + it->operand, thunk);
    }
    if (SYS(mprotect, veneers, size, ARCH_VENEER_PROTECTION) < 0)
        count = 0;
    for (size_t i = 0; i < count; i++)
        changes_add(arch_use_veneer(&veneers[i]));
    connection_count_loss(RUNTIME_LOST_LIBCALLS, due - count);
    segment_close(segment);
}

void libcalls_redirect(const struct segment *segment, const void *changes)
{
    for (uintptr_t start = segment->start; start < segment->end; start += STRETCH_BYTES)
        redirect_stretch(segment, changes, start - segment->bias);
}

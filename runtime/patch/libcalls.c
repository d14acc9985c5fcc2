#include "patch/libcalls.h"

#include "session/connection.h"

extern const char arch_thunks[] __attribute__((visibility("hidden")));

// By thunk. Each jumps through the address that its `got_slot` points to.
struct import {
    const void *got_slot;
    uint32_t function;
    uint8_t action;
} libcall_imports[THUNK_COUNT];
_Static_assert(sizeof(struct import) == IMPORT_BYTES,
               "a thunk finds its import at a fixed distance");

static size_t import_count;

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
    int32_t distance = 0;
    if (operand < segment->start || operand + sizeof distance > segment->end)
        return false;
    copy_bytes(&distance, (const void *)operand, sizeof distance);
    return operand + sizeof distance + distance == segment->bias + it->got_slot;
}

void libcalls_redirect(const struct segment *segment, const void *changes)
{
    const struct redirections *all = changes;
    size_t due = 0;
    for (size_t i = 0; i < all->count; i++)
        due += is_due(segment, &all->items[i]);
    uintptr_t *word = due ? segment_open(segment, due * sizeof *word) : NULL;
    if (!word) {
        connection_count_loss(RUNTIME_LOST_LIBCALLS, due);
        return;
    }
    uintptr_t thunk = 0;
    for (const struct redirection *it = all->items, *last = NULL; it < all->items + all->count;
         it++) {
        if (!is_due(segment, it))
            continue;
        if (!last || last->got_slot != it->got_slot)
            thunk =
                thunk_for((struct import){.got_slot = (const void *)(segment->bias + it->got_slot),
                                          .function = it->function,
                                          .action = it->action});
        last = it;
        connection_count_loss(RUNTIME_LOST_LIBCALLS, !thunk);
        if (!thunk)
            continue;
        uintptr_t operand = segment->bias + it->operand;
        *word = thunk;
        arch_store_code(operand, (int32_t)((uintptr_t)word++ - (operand + sizeof(int32_t))));
    }
    segment_close(segment);
}

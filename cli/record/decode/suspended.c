#include "record/decode/suspended.h"

#include <search.h>

#include "base/memory.h"

enum { SUSPENDED_FRAME_LIMIT = 1 << 19, STACK_ID_LIMIT = (1 << 24) - 1 };

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_innermost_of_slot(const struct suspended_stack *stack, size_t i)
{
    return i + 1 == stack->count || stack->frames[i + 1].slot != stack->frames[i].slot;
}

struct suspended_stack *suspended_remove(struct suspended_set *set, struct suspended_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (is_innermost_of_slot(stack, i))
            tdelete(&stack->frames[i], &set->by_slot, compare_slots);
    *(stack->older ? &stack->older->newer : &set->oldest) = stack->newer;
    *(stack->newer ? &stack->newer->older : &set->newest) = stack->older;
    set->frame_count -= stack->count;
    return stack;
}

struct suspended_stack *suspended_add(struct suspended_set *set, const struct frame *frames,
                                      size_t count, bool whole)
{
    while (set->oldest && set->frame_count + count > SUSPENDED_FRAME_LIMIT)
        free(suspended_remove(set, set->oldest));
    struct suspended_stack *stack = zeroed(1, sizeof *stack + count * sizeof *stack->frames);
    stack->count = count;
    stack->whole = whole;
    stack->id = set->last_id = set->last_id % STACK_ID_LIMIT + 1;
    for (size_t i = 0; i < count; i++) {
        stack->frames[i] = (struct suspended_frame){
            .slot = frames[i].slot, .stack = stack, .function = frames[i].function};
        struct suspended_frame **same = tfind(&frames[i].slot, &set->by_slot, compare_slots);
        if (same)
            free(suspended_remove(set, (*same)->stack));
    }
    for (size_t i = 0; i < count; i++)
        if (is_innermost_of_slot(stack, i))
            tsearch(&stack->frames[i], &set->by_slot, compare_slots);

    stack->older = set->newest;
    *(stack->older ? &stack->older->newer : &set->oldest) = stack;
    set->newest = stack;
    set->frame_count += count;
    return stack;
}

struct search {
    uint64_t slot;
    const struct suspended_frame **best;
};

// A search passes the key's successor on its way down, whether or not it finds the key.
static int compare_and_note(const void *key, const void *node)
{
    const struct search *search = key;
    const struct suspended_frame *frame = node;
    if (search->slot <= frame->slot)
        *search->best = frame;
    return COMPARE(search->slot, frame->slot);
}

const struct suspended_frame *suspended_find(const struct suspended_set *set, uint64_t slot)
{
    const struct suspended_frame *best = NULL;
    tfind(&(struct search){slot, &best}, &set->by_slot, compare_and_note);
    return best;
}

void suspended_fini(struct suspended_set *set)
{
    while (set->oldest)
        free(suspended_remove(set, set->oldest));
}

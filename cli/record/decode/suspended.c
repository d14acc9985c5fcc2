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

struct suspended_stack *parking_remove(struct parking *parking, struct suspended_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (is_innermost_of_slot(stack, i))
            tdelete(&stack->frames[i], &parking->by_slot, compare_slots);
    *(stack->older ? &stack->older->newer : &parking->oldest) = stack->newer;
    *(stack->newer ? &stack->newer->older : &parking->newest) = stack->older;
    parking->frame_count -= stack->count;
    return stack;
}

struct suspended_stack *parking_add(struct parking *parking, const struct frame *frames,
                                    size_t count, bool whole)
{
    while (parking->oldest && parking->frame_count + count > SUSPENDED_FRAME_LIMIT)
        free(parking_remove(parking, parking->oldest));
    struct suspended_stack *stack = zeroed(1, sizeof *stack + count * sizeof *stack->frames);
    stack->count = count;
    stack->whole = whole;
    stack->id = parking->last_id = parking->last_id % STACK_ID_LIMIT + 1;
    for (size_t i = 0; i < count; i++) {
        stack->frames[i] = (struct suspended_frame){frames[i].slot, stack, frames[i].function};
        struct suspended_frame **same = tfind(&frames[i].slot, &parking->by_slot, compare_slots);
        if (same)
            free(parking_remove(parking, (*same)->stack));
    }
    for (size_t i = 0; i < count; i++)
        if (is_innermost_of_slot(stack, i))
            tsearch(&stack->frames[i], &parking->by_slot, compare_slots);

    stack->older = parking->newest;
    *(stack->older ? &stack->older->newer : &parking->oldest) = stack;
    parking->newest = stack;
    parking->frame_count += count;
    return stack;
}

struct probe {
    uint64_t slot;
    const struct suspended_frame **best;
};

// A search passes the key's successor on its way down, whether or not it finds the key.
static int compare_and_note(const void *key, const void *node)
{
    const struct probe *probe = key;
    const struct suspended_frame *frame = node;
    if (probe->slot <= frame->slot)
        *probe->best = frame;
    return COMPARE(probe->slot, frame->slot);
}

const struct suspended_frame *parking_find(const struct parking *parking, uint64_t slot)
{
    const struct suspended_frame *best = NULL;
    tfind(&(struct probe){slot, &best}, &parking->by_slot, compare_and_note);
    return best;
}

void parking_fini(struct parking *parking)
{
    while (parking->oldest)
        free(parking_remove(parking, parking->oldest));
}

// Frames that a thread left without returning. After a longjmp they are dead, after a switch of
// stacks they will come back, and there is no telling which: so all are kept, up to a limit.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct frame {
    uint64_t slot;
    uint32_t function;
    uint32_t chain; // How many frames below it have the same slot.
    uint32_t base;  // In a thread: the index of the first frame that is on the same stack.
    uint32_t path;  // For --waits and --heap, once it has been needed.
};

// Frames of one stack, outermost first.
struct suspended_stack {
    struct suspended_stack *older;
    struct suspended_stack *newer;
    uint32_t id;
    bool whole; // All that was known of a stack other than a thread's own.
    size_t count;
    struct suspended_frame {
        uint64_t slot; // First, as the key of the search tree.
        struct suspended_stack *stack;
        uint32_t function;
    } frames[];
};

// For one process. A zeroed one is empty.
struct suspended_set {
    void *by_slot;
    struct suspended_stack *oldest;
    struct suspended_stack *newest;
    size_t frame_count;
    uint32_t last_id;
};

// Forgets any stack that had one of the same slots, and the oldest if there are too many frames.
struct suspended_stack *suspended_add(struct suspended_set *set, const struct frame *frames,
                                      size_t count, bool whole);

// The innermost frame with the lowest slot that is not below `slot`, or NULL.
const struct suspended_frame *suspended_find(const struct suspended_set *set, uint64_t slot);

// Takes a stack out. The caller frees it.
struct suspended_stack *suspended_remove(struct suspended_set *set, struct suspended_stack *stack);

void suspended_fini(struct suspended_set *set);

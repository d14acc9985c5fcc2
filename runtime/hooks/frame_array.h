// The array that holds a thread's frames. What they mean is in frames.h.
#pragma once

#include "base/thread_state.h"

struct frame {
    uintptr_t slot;
    const struct site *site;
    union {
        struct {
            uint32_t scope; // For its callees.
            uint16_t chain; // How many frames below it have the same slot.
            uint8_t unrecorded : 1;
            uint8_t callback : 1; // Its caller is not the frame below.
            bool counted;         // Its return must read the counters, or its result.
        };
        uint64_t details;
    };
    uintptr_t result[!CPU_RETURNS_ADDRESS]; // Where a result in memory goes.
};

// In the `site` of the unused frame that ends each array.
#define FRAMES_END ((const struct site *)FRAME_END_MARK)

// An empty stack: a bottom frame whose slot is above every address. NULL if there is no memory.
struct frame *frames_new(void);

// Moves a full stack to a larger array. Returns the copy of `top`, or NULL. The old array stays: an
// interrupted hook may be using it.
struct frame *frames_grow(struct frame *top);

// Takes now the page faults that pushing frames would take later.
void frames_touch(struct frame *top);

static inline bool frame_is_bottom(const struct frame *frame)
{
    return frame->slot == UINTPTR_MAX;
}

static inline struct frame *frames_bottom(struct frame *top)
{
    while (!frame_is_bottom(top))
        top--;
    return top;
}

#include "hooks/frame_array.h"

#include "base/memory.h"
#include "session/connection.h"

enum { FIRST_CAPACITY = 128 };

static struct frame *frames_init(struct frame *frames, size_t capacity)
{
    if (frames) {
        frames[0] = (struct frame){.slot = UINTPTR_MAX, .scope = settings.rules.root};
        frames[capacity - 1].site = FRAMES_END;
    }
    return frames;
}

struct frame *frames_new(void)
{
    return frames_init(memory_take(FIRST_CAPACITY * sizeof(struct frame)), FIRST_CAPACITY);
}

struct frame *frames_grow(struct frame *top)
{
    struct frame *old = frames_bottom(top);
    size_t depth = top - old;
    size_t capacity = 4 * (depth + 2);
    struct frame *frames = frames_init(memory_map_kept(capacity * sizeof *frames), capacity);
    if (!frames)
        return NULL;
    for (size_t i = 1; i <= depth; i++)
        frames[i] = old[i];
    if (this_thread.counters)
        memory_touch(frames, capacity * sizeof *frames, true);
    return frames + depth;
}

void frames_touch(struct frame *top)
{
    struct frame *bottom = frames_bottom(top);
    while (top->site != FRAMES_END)
        top++;
    memory_touch(bottom, (char *)top - (char *)bottom, true);
}

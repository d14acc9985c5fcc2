// The state of what threads wait for: who holds it, and who has last released or signalled it.
#pragma once

#include "base/map.h"
#include "base/vec.h"

// What a thread did that may have ended a wait.
struct wake {
    uint32_t thread; // Its id in the trace, or 0 for none.
    uint32_t path;
    uint64_t time_ns;
    uint64_t until_ns; // A write goes on, and may wake a reader at any time until it is over.
    uint64_t hold_ns;
};

struct holder {
    uint32_t thread;
    uint32_t path;
    uint32_t toggle_count; // Releases go unreported while recording is off.
    bool is_reader;
    uint64_t since_ns;
    uint64_t paused_ns; // Its thread's total at that time.
};

#define ORIGIN_SHARED UINT32_MAX // It only stands for one that processes share.

struct object {
    // Of a lock or the like, or ORIGIN_SHARED. For a thread or a child, the id of its name.
    uint32_t origin;
    uint32_t round; // Of a barrier.
    struct wake last;
    struct wake opening; // The last release by a writer, or the arrival that ended the last round.
    uint64_t rival_ns;   // When the last wake by another thread or path was over.
    uint64_t inode;      // Of the first descriptor to wake through it.
    bool is_vague;       // Its key stands for more than one thing.
    VEC(struct holder) holders;
};

// A zeroed one is empty. Adding moves the objects.
struct objects {
    VEC(struct object) items;
    struct map by_key; // To an index, plus one.
};

static inline struct object *objects_find(const struct objects *objects, uint64_t key)
{
    uint32_t number = map_get(&objects->by_key, key);
    return number ? &objects->items.items[number - 1] : NULL;
}

// Finds it, or adds it.
struct object *objects_get(struct objects *objects, uint64_t key);
// Forgets those that nobody holds, and that have not been woken since `time_ns`.
void objects_sweep(struct objects *objects, uint64_t time_ns);
void objects_fini(struct objects *objects);

static inline void object_wake(struct object *object, struct wake wake)
{
    if (object->last.thread != wake.thread || object->last.path != wake.path)
        object->rival_ns = MIN(object->last.until_ns, wake.time_ns);
    object->last = wake;
}

void object_take(struct object *object, struct holder holder);
// Gives the holder that it was, whose thread is 0 if that is not known.
struct holder object_release(struct object *object, uint32_t thread, uint32_t toggle_count);

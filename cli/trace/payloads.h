// The arguments and results that one thread's events refer to, by handle.
//
// The stage that makes the events owns the store. A blob lasts until the batch after the one that
// ends its call, so a later stage may hold on to the handle of any call that is open.
#pragma once

#include "trace/event.h"

struct blob {
    byte_vec bytes; // As in STREAM_VALUES.
    id_vec callers; // For a backtrace, innermost first.
};

// A zeroed one is empty.
struct blobs {
    VEC(struct blob) slots; // From handle 1.
    size_t used_count;      // Those after it are free too.
    id_vec free;
    id_vec retired;
    VEC(struct open_blob {
        uint32_t function;
        uint32_t handle;
    }) open;
};

static inline struct blob *blobs_at(const struct blobs *blobs, uint32_t handle)
{
    return &blobs->slots.items[handle - 1];
}

// An empty blob's handle, or 0 if all are in use.
static inline uint32_t blobs_add(struct blobs *blobs)
{
    if (!blobs->free.count && blobs->used_count == EVENT_HANDLE_LIMIT)
        return 0;
    uint32_t handle =
        blobs->free.count ? blobs->free.items[--blobs->free.count] : ++blobs->used_count;
    struct blob *blob = VEC_AT(&blobs->slots, handle - 1);
    blob->bytes.count = blob->callers.count = 0;
    return handle;
}

// Follows an event. The owner passes it every one, once the event has its handle.
static inline void blobs_follow(struct blobs *blobs, const struct event *event)
{
    if (event_is_mark(event->kind))
        return;
    if (event_opens(event->kind)) {
        VEC_PUSH(&blobs->open, {event->function, event_values(event)});
        return;
    }
    uint32_t arguments = blobs->open.items[--blobs->open.count].handle;
    if (arguments)
        VEC_PUSH(&blobs->retired, arguments);
    if (event_values(event))
        VEC_PUSH(&blobs->retired, event_values(event));
}

// Says that no stage has a use for the events so far.
void blobs_recycle(struct blobs *blobs);

// The same where no stage holds on to handles. Then the owner need not follow the events.
static inline void blobs_clear(struct blobs *blobs)
{
    blobs->used_count = blobs->retired.count = 0;
}

// Gives a store that was copied from another its own memory.
void blobs_unshare(struct blobs *blobs);
void blobs_fini(struct blobs *blobs);

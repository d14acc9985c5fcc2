// The arguments and results that one thread's events refer to, by handle.
//
// The stage that makes the events owns the store. A payload lasts until the batch after the one
// that ends its call, so a later stage may hold on to the handle of any call that is open.
#pragma once

#include "trace/event.h"

// How a call will end, as far as a query cares.
struct outcome {
    byte_vec bytes; // The values of the return of one such call.
    bool passes;    // The tests of those.
    bool is_other;  // There are too many, and it stands for the rest.
};

struct payload {
    byte_vec bytes;                // As in STREAM_VALUES.
    id_vec callers;                // For a backtrace, innermost first.
    const struct outcome *outcome; // Or NULL.
};

// A zeroed one is empty.
struct payloads {
    VEC(struct payload) slots; // From handle 1.
    size_t used_count;         // Those after it are free too.
    id_vec free;
    id_vec retired;
    VEC(struct open_payload {
        uint32_t function;
        uint32_t handle;
    }) open;
};

static inline struct payload *payloads_at(const struct payloads *payloads, uint32_t handle)
{
    return &payloads->slots.items[handle - 1];
}

// An empty payload's handle, or 0 if all are in use.
static inline uint32_t payloads_add(struct payloads *payloads)
{
    if (!payloads->free.count && payloads->used_count == EVENT_HANDLE_LIMIT)
        return 0;
    uint32_t handle = payloads->free.count ? payloads->free.items[--payloads->free.count]
                                           : ++payloads->used_count;
    struct payload *payload = VEC_AT(&payloads->slots, handle - 1);
    payload->bytes.count = payload->callers.count = 0;
    payload->outcome = NULL;
    return handle;
}

// Follows an event. The owner passes it every one, once the event has its handle.
static inline void payloads_follow(struct payloads *payloads, const struct event *event)
{
    if (event_is_mark(event->kind))
        return;
    if (event_opens(event->kind)) {
        VEC_PUSH(&payloads->open, {event->function, event_values(event)});
        return;
    }
    uint32_t arguments = payloads->open.items[--payloads->open.count].handle;
    if (arguments)
        VEC_PUSH(&payloads->retired, arguments);
    if (event_values(event))
        VEC_PUSH(&payloads->retired, event_values(event));
}

// Says that no stage has a use for the events so far.
void payloads_recycle(struct payloads *payloads);

// The same where no stage holds on to handles. Then the owner need not follow the events.
static inline void payloads_clear(struct payloads *payloads)
{
    payloads->used_count = payloads->retired.count = 0;
}

// Gives a store that was copied from another its own memory.
void payloads_unshare(struct payloads *payloads);
void payloads_fini(struct payloads *payloads);

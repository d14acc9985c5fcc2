// What happens on one thread. Every stage, from the recorder to the views, passes these along.
// They nest strictly: each closing event belongs to the latest open call.
#pragma once

#include "base/vec.h"

enum event_kind {
    EVENT_RETURN,
    EVENT_ENTER,      // The only kind that counts as a call.
    EVENT_UNWIND,     // Left by a jump, an exception or a switch of stacks.
    EVENT_RESUME,     // Open again after a switch of stacks, or in a forked child.
    EVENT_CUT,        // Still open where recording or reading stops.
    EVENT_CARRY,      // Already open where it starts.
    EVENT_UNFINISHED, // Still open when its thread ended.
    // The rest are marks, which open and close nothing, and carry an amount.
    EVENT_BLOCKED = 8, // A wait of that many nanoseconds has just ended.
    EVENT_PREEMPTED,
    EVENT_COUNTER, // Plus a counter: what it has counted so far, or COUNTER_LOST.
};

#define COUNTER_LOST ((1ULL << 56) - 1)

static inline bool event_is_mark(enum event_kind kind)
{
    return kind >= EVENT_BLOCKED;
}

// Not for marks.
static inline bool event_opens(enum event_kind kind)
{
    return kind & 1;
}

// What is unusual about a call that opens or closes this way, or NULL. Also names a wait.
static inline const char *event_remark(enum event_kind kind)
{
    static const char *const remarks[] = {
        [EVENT_UNWIND] = "left without returning",
        [EVENT_RESUME] = "resumed",
        [EVENT_CUT] = "ends later",
        [EVENT_CARRY] = "began earlier",
        [EVENT_UNFINISHED] = "unfinished",
        [EVENT_BLOCKED] = "blocked",
        [EVENT_PREEMPTED] = "pre-empted",
    };
    return remarks[kind];
}

// A wait's name where it stands among functions.
static inline const char *wait_name(enum event_kind kind)
{
    return kind == EVENT_BLOCKED ? "[blocked]" : "[pre-empted]";
}

struct event {
    uint64_t time_ns;  // CLOCK_MONOTONIC.
    uint64_t run_ns;   // A clock of the thread's that stands still while the tracer holds it up.
    uint32_t function; // For opening events.
    uint32_t kind : 8; // An enum event_kind.
    union __attribute__((packed)) {
        uint32_t payload : 24;     // Where event_may_have_values(): see event_values().
        uint32_t stack_id : 24;    // Links an EVENT_UNWIND to a later EVENT_RESUME.
        uint32_t amount_high : 24; // Of a mark.
    };
};

_Static_assert(sizeof(struct event) == 24, "events are copied at every stage");
typedef VEC(struct event) event_vec;

static inline struct event event_at(uint64_t time_ns, uint64_t run_ns, unsigned kind,
                                    uint32_t function)
{
    return (struct event){.time_ns = time_ns, .run_ns = run_ns, .function = function, .kind = kind};
}

enum { EVENT_HANDLE_LIMIT = (1 << 24) - 1 };

static inline bool event_may_have_values(enum event_kind kind)
{
    return kind <= EVENT_ENTER || kind == EVENT_CARRY;
}

// The handle of the call's arguments or result in its thread's struct payloads, or 0.
static inline uint32_t event_values(const struct event *event)
{
    return event_may_have_values(event->kind) ? event->payload : 0;
}

// Whether it opens a forked child's copy of a call, which is no call of its own.
static inline bool event_is_inherited(const struct event *event)
{
    return event->kind == EVENT_RESUME && !event->stack_id;
}

// A mark keeps its amount in `function` and `amount_high`.
static inline struct event event_mark(uint64_t time_ns, uint64_t run_ns, unsigned kind,
                                      uint64_t amount)
{
    amount = MIN(amount, COUNTER_LOST);
    struct event mark = event_at(time_ns, run_ns, kind, amount);
    mark.amount_high = amount >> 32;
    return mark;
}

static inline uint64_t event_amount(const struct event *mark)
{
    return (uint64_t)mark->amount_high << 32 | mark->function;
}

// A counter value that has grown. One that is lost stays so.
static inline uint64_t counter_value_add(uint64_t value, uint64_t amount)
{
    return value + MIN(amount, COUNTER_LOST - value);
}

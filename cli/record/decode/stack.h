// Rebuilds a thread's call stack from the slots in its raw events, and gives events that nest.
#pragma once

#include <ftrace-c/session.h>

#include "record/decode/suspended.h"
#include "trace/event.h"

// What the threads of one process share.
struct stack_group {
    struct suspended_set suspended;
    VEC(struct stack *) members;
    const id_vec *originals; // As in struct code_map, or NULL.
    uint64_t unmatched_returns;
    uint64_t unmatched_span_ends;
};

void stack_group_fini(struct stack_group *group);

struct stack {
    struct stack_group *group;
    VEC(struct frame) frames;
    event_vec events; // The output. The owner empties it.
    uint64_t time_ns; // The owner sets both before each raw event.
    uint64_t run_ns;
    uint64_t own_top;
    bool has_ended; // Its start function is over. What libc had open around that may still return.
    bool starts_on_own; // The first segment is the thread's own stack.
    enum { PLACE_UNKNOWN, PLACE_ON_TOP, PLACE_NEW_SEGMENT } place; // Of the next call.
};

void stack_init(struct stack *stack, struct stack_group *group);
void stack_fini(struct stack *stack);

// Whether a slot is on the thread's own stack. Other stacks can move between threads, so from the
// first raw event on one, the group's raw events must be applied in time order.
bool stack_owns(const struct stack *stack, uint64_t slot);

// For the kinds of raw event that carry a slot.
void stack_apply(struct stack *stack, enum raw_kind kind, uint64_t slot, uint32_t function);

// Closes every frame, as the thread has ended. Those on other stacks may still be resumed.
void stack_finish(struct stack *stack);

// Moves the thread's clocks on. Of the time since its last raw event, `paused_ns` was the tracer's.
static inline void stack_advance(struct stack *stack, uint64_t time_ns, uint64_t paused_ns)
{
    uint64_t passed_ns = time_ns > stack->time_ns ? time_ns - stack->time_ns : 0;
    stack->time_ns += passed_ns;
    stack->run_ns += passed_ns - MIN(paused_ns, passed_ns);
}

// The recorder's hot loop. It is inlined twice, with and without values.
#pragma once

#include "record/thread.h"

// What stack_apply() would do, for a run of calls from the top frame and returns of it, written in
// this round. Nearly all cells are. Returns how many it took.
// `values` may be NULL if no words are waiting; then it stops at one.
static inline __attribute__((always_inline)) size_t plain_take(struct task *task,
                                                               const struct cell *cells,
                                                               size_t count,
                                                               const struct interpreter *values)
{
    enum { TAG_MASK = UINT16_MAX & ~CELL_LAP_MASK };
    struct stack *stack = &task->stack;
    const bool is_empty = !stack->frames.count;
    if (stack->place != PLACE_UNKNOWN || (is_empty && stack->group->parking.frame_count))
        return 0;
    if (is_empty) // A stand-in, so that there always is a top frame.
        VEC_PUSH(&stack->frames, {0});
    const struct clock_span span = clock_round(&task->pipeline->clock);
    const struct wait *wait = switches_next(&task->switches);
    const uint64_t wait_ns = wait ? wait->start_ns : task->switches.overflowed ? 0 : UINT64_MAX;
    const uint64_t function_count = task->pipeline->catalog.functions.count;
    const uint64_t paused_ns = stack->time_ns - stack->run_ns;
    struct frame *const bottom = VEC_RESERVE(&stack->frames, count);
    struct frame *top = &VEC_LAST(&stack->frames);
    struct event *event = VEC_RESERVE(&stack->events, count) + stack->events.count;
    uint64_t time_ns = stack->time_ns;

    uint32_t handle = 0; // For the next cell.
    const struct cell *cell = cells;
    for (; cell < cells + count; cell++) {
        uint64_t ticks = (cell->head - span.start) >> CELL_TICKS_SHIFT;
        uint32_t tag = cell->head & TAG_MASK;
        if (values && tag == CELL_TAG(CELL_VALUE)) {
            bool is_alone = !task->fetched.groups.count && cell + 1 < cells + count;
            handle = is_alone ? fetched_lone_integer(values, cell) : 0;
            if (!handle)
                fetched_add(&task->fetched, *cell);
            continue;
        }
        uint32_t function = cell_function(*cell);
        uint64_t gap = top->slot - cell_slot(*cell);
        bool calls = tag == CELL_TAG(CELL_CALL);
        uint64_t cell_ns = span.start_ns + clock_scale(ticks, span.rate);
        if (ticks > span.ticks || cell_ns > wait_ns)
            break;
        if (calls) {
            if ((gap - 1 >= SLOT_NEAR_BYTES &&
                 (top->slot || !is_empty ||
                  stack->own_top - cell_slot(*cell) > STACK_OWN_GAP_BYTES)) ||
                function >= function_count)
                break;
            top[1] = (struct frame){cell_slot(*cell), function, 0, top->base};
            top++;
        } else {
            if (gap || top == bottom ||
                !(tag == CELL_TAG(CELL_RETURN)
                      ? !top->chain
                      : tag == CELL_TAG(CELL_EXIT) && top->function == function))
                break;
            top--;
        }
        time_ns = MAX(time_ns, cell_ns);
        *event = (struct event){time_ns, time_ns - paused_ns, function, calls, handle};
        handle = 0;
        if (values && task->fetched.groups.count) {
            event->function = top[!calls].function;
            fetched_attach(&task->fetched, values, event);
        }
        event++;
    }

    if (handle) { // That cell was not plain after all.
        VEC_PUSH(&task->blobs.retired, handle);
        fetched_add(&task->fetched, cell[-1]);
    }
    stack->frames.count = top + !is_empty - bottom;
    if (is_empty) {
        memmove(bottom, bottom + 1, stack->frames.count * sizeof *bottom);
        stack->starts_on_own = true;
    }
    stack->events.count = event - stack->events.items;
    stack->time_ns = time_ns;
    stack->run_ns = time_ns - paused_ns;
    return cell - cells;
}

// The decoder's hot loop, for what pipeline/fused.h cannot take. It is inlined twice, with and
// without values.
#pragma once

#include "record/decode/state.h"

// Whether a call goes on top of a frame. One with no slot stands for an empty stack.
static inline bool is_on_top(const struct stack *stack, const struct frame *top,
                             struct raw_event raw, bool nests)
{
    uint64_t slot = raw_return_slot(raw);
    if (!top->slot)
        return !nests && stack->own_top - slot <= SLOT_OWN_GAP_BYTES;
    return nests ? top->slot == slot && top->chain < SLOT_CHAIN_LIMIT
                 : top->slot - slot - 1 < SLOT_NEAR_BYTES;
}

static inline void drop_stand_in(struct stack *stack)
{
    struct frame *bottom = stack->frames.items;
    memmove(bottom, bottom + 1, --stack->frames.count * sizeof *bottom);
    stack->starts_on_own = true;
}

// What stack_apply() would do, for a run of calls from the top frame and returns of it, written in
// this round. Nearly all raw events are. Returns how many it took.
// `values` may be NULL if no words are waiting; then it stops at one.
static inline __attribute__((always_inline)) size_t
fast_path_take(struct thread_decoder *decoder, const struct raw_event *raw_events, size_t count,
               const struct interpreter *values)
{

    struct stack *stack = &decoder->stack;
    const bool is_empty = !stack->frames.count;
    struct clock_span span;
    if (!thread_decoder_span(decoder, &span) || stack->place != PLACE_UNKNOWN ||
        (is_empty && stack->group->suspended.frame_count))
        return 0;
    if (is_empty) // A stand-in, so that there always is a top frame.
        VEC_PUSH(&stack->frames, {0});

    const uint64_t function_count = decoder->context->code->map.functions.count;
    const uint64_t paused_ns = stack->time_ns - stack->run_ns;
    struct frame *const bottom = VEC_RESERVE(&stack->frames, count);
    struct frame *top = &VEC_LAST(&stack->frames);
    struct event *event = VEC_RESERVE(&stack->events, count) + stack->events.count;
    uint64_t time_ns = stack->time_ns;

    uint32_t handle = 0; // For the next raw event.
    const struct raw_event *raw = raw_events;
    for (; raw < raw_events + count; raw++) {
        uint64_t ticks = (raw->head - span.start) >> RAW_TICKS_SHIFT;
        uint32_t tag = raw->head & RAW_TAG_MASK;
        if (values && tag == RAW_TAG(RAW_VALUE)) {
            bool is_alone = !decoder->pending.groups.count && raw + 1 < raw_events + count;
            handle = is_alone ? pending_args_lone_integer(values, raw) : 0;
            if (!handle)
                pending_args_add(&decoder->pending, *raw);
            continue;
        }
        uint32_t function = raw_function(*raw);
        uint64_t gap = top->slot - raw_return_slot(*raw);
        bool nests = tag == RAW_TAG(RAW_NEST);
        bool calls = tag == RAW_TAG(RAW_CALL) || nests;
        uint64_t raw_ns = span.start_ns + clock_scale(ticks, span.rate);
        if (ticks > span.ticks)
            break;
        if (calls) {
            if (!is_on_top(stack, top, *raw, nests) || (!top->slot && !is_empty) ||
                function >= function_count)
                break;
            top[1] = (struct frame){.slot = raw_return_slot(*raw),
                                    .function = function,
                                    .chain = nests ? top->chain + 1 : 0,
                                    .base = top->base};
            top++;
        } else {
            if (gap || top == bottom ||
                !(tag == RAW_TAG(RAW_RETURN)
                      ? !top->chain
                      : tag == RAW_TAG(RAW_EXIT) && top->function == function))
                break;
            top--;
        }
        time_ns = MAX(time_ns, raw_ns);
        *event = (struct event){.time_ns = time_ns,
                                .run_ns = time_ns - paused_ns,
                                .function = function,
                                .kind = calls,
                                .payload = handle};
        handle = 0;
        if (values && decoder->pending.groups.count) {
            event->function = top[!calls].function;
            pending_args_attach(&decoder->pending, values, event);
        }
        event++;
    }

    if (handle) { // That raw event was not a call after all.
        VEC_PUSH(&decoder->payloads.retired, handle);
        pending_args_add(&decoder->pending, raw[-1]);
    }
    stack->frames.count = top + 1 - bottom;
    if (is_empty)
        drop_stand_in(stack);
    stack->events.count = event - stack->events.items;
    stack_advance(stack, time_ns, 0);
    return raw - raw_events;
}

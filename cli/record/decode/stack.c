// The problem: hooks see calls and returns, but not the longjmp, the throw or the switch of stacks
// that comes between them. The runtime only reports, and all the guessing is done here.
//
// The idea: a frame is known by its slot, the address of its return address. A thread's frames form
// segments, each on one machine stack and with falling slots. The thread's own stack comes first,
// so a coroutine or a signal handler shows under whoever it interrupted.
//
//   frames:  main 7f00 | run 7ec0 | resume 7e80 || body 5f00 | work 5ec0, tail 5ec0
//            `------ own stack, base 0 -------'    `------ coroutine, base 3 -----'
//
// A raw event that does not fit the top frame means that frames were left. They are closed with
// EVENT_UNWIND and suspended, as there is no telling whether they are dead. When a raw event fits a
// suspended frame, or one that another thread left on a coroutine's stack, those frames are opened
// again with EVENT_RESUME, which is no call.
//
// What can go wrong: with no RAW_PARENT, only distance tells one stack from another, so stacks that
// lie close together may be confused. Raw events may be garbage. Whatever comes, the events nest
// and each call gives one EVENT_ENTER; only callers and times can be wrong.
#include "record/decode/stack.h"

// Only signal handlers nest segments, so more than a few means that the raw events are garbage.
enum { SEGMENT_SEARCH_LIMIT = 16 };

void stack_group_fini(struct stack_group *group)
{
    suspended_fini(&group->suspended);
    vec_fini(&group->members);
}

void stack_init(struct stack *stack, struct stack_group *group)
{
    *stack = (struct stack){.group = group};
    VEC_PUSH(&group->members, stack);
}

void stack_fini(struct stack *stack)
{
    struct stack_group *group = stack->group;
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i] == stack)
            group->members.items[i] = group->members.items[--group->members.count];
    vec_fini(&stack->frames);
    vec_fini(&stack->events);
}

static void put_event(struct stack *stack, enum event_kind kind, uint32_t function, uint32_t id)
{
    VEC_PUSH(&stack->events, event_at(stack->time_ns, stack->run_ns, kind, function));
    VEC_LAST(&stack->events).stack_id = id;
}

// Slots fall within a segment, whatever the raw events say.
static void push(struct stack *stack, uint64_t slot, uint32_t function, bool new_segment)
{
    struct frame frame = {
        .slot = slot, .function = function, .chain = 0, .base = stack->frames.count};
    if (!stack->frames.count) {
        stack->starts_on_own = stack_owns(stack, slot);
    } else if (!new_segment && VEC_LAST(&stack->frames).slot >= slot) {
        const struct frame *top = &VEC_LAST(&stack->frames);
        frame.base = top->base;
        frame.chain = top->slot == slot ? top->chain + 1 : 0;
    }
    VEC_PUSH(&stack->frames, frame);
}

static void pop(struct stack *stack, enum event_kind kind, uint32_t id)
{
    put_event(stack, kind, stack->frames.items[--stack->frames.count].function, id);
}

// Closes and suspends the frames from `depth` up.
static void cut(struct stack *stack, size_t depth)
{
    while (stack->frames.count > depth) {
        size_t base = VEC_LAST(&stack->frames).base;
        size_t from = MAX(base, depth);
        bool whole = from == base && (base > 0 || !stack->starts_on_own);
        uint32_t id = suspended_add(&stack->group->suspended, stack->frames.items + from,
                                    stack->frames.count - from, whole)
                          ->id;
        while (stack->frames.count > from)
            pop(stack, EVENT_UNWIND, id);
    }
}

static size_t own_depth(const struct stack *stack)
{
    if (!stack->starts_on_own)
        return 0;
    return PARTITION_POINT(i, 0, stack->frames.count, stack->frames.items[i].base == 0);
}

bool stack_owns(const struct stack *stack, uint64_t slot)
{
    size_t depth = own_depth(stack);
    uint64_t deepest = depth ? stack->frames.items[depth - 1].slot : stack->own_top;
    return slot <= stack->own_top && slot + SLOT_OWN_GAP_BYTES >= deepest;
}

// The end of the frames in [base, end) whose slots are not below `slot`.
static size_t depth_at(const struct stack *stack, size_t base, size_t end, uint64_t slot)
{
    return PARTITION_POINT(i, base, end, stack->frames.items[i].slot >= slot);
}

// The open frame nearest to a slot.
struct fit {
    size_t depth;      // What remains if the frames below the slot are cut.
    uint64_t distance; // UINT64_MAX if there are no frames.
    bool has_caller;   // Some of that segment remains.
};

static struct fit nearest_open(const struct stack *stack, uint64_t slot)
{
    struct fit best = {.distance = UINT64_MAX};
    const struct frame *frames = stack->frames.items;
    size_t end = stack->frames.count;
    for (int i = 0; end > 0 && best.distance > 0 && i < SEGMENT_SEARCH_LIMIT; i++) {
        size_t base = frames[end - 1].base;
        size_t depth = depth_at(stack, base, end, slot);
        uint64_t above = depth > base ? frames[depth - 1].slot - slot : UINT64_MAX;
        uint64_t below = depth < end ? slot - frames[depth].slot : UINT64_MAX;
        if (MIN(above, below) < best.distance)
            best = (struct fit){
                .depth = depth, .distance = MIN(above, below), .has_caller = depth > base};
        end = base;
    }
    return best;
}

// A coroutine can leave a thread with no raw event to say so. If another thread still shows the
// stack that holds `slot`, suspend it.
static void take_from_others(struct stack *stack, uint64_t slot, uint64_t reach)
{
    VEC_EACH(member, &stack->group->members) {
        struct stack *other = *member;
        if (other == stack || !other->frames.count ||
            (other->starts_on_own && VEC_LAST(&other->frames).base == 0))
            continue;
        struct fit fit = nearest_open(other, slot);
        if (!fit.has_caller || fit.depth <= own_depth(other) ||
            other->frames.items[fit.depth - 1].slot - slot > reach)
            continue;
        other->run_ns += MAX(stack->time_ns, other->time_ns) - other->time_ns;
        other->time_ns = MAX(stack->time_ns, other->time_ns);
        cut(other, other->frames.items[fit.depth - 1].base);
    }
}

// The nearest suspended frame at most `reach` above a slot, or NULL.
static const struct suspended_frame *find_suspended(struct stack *stack, uint64_t slot,
                                                    uint64_t reach)
{
    const struct suspended_frame *frame = suspended_find(&stack->group->suspended, slot);
    // What a jump has left may be dead, and its slot in use again in another thread.
    if ((!frame || frame->slot != slot || !frame->stack->whole) && !stack_owns(stack, slot)) {
        take_from_others(stack, slot, reach);
        frame = suspended_find(&stack->group->suspended, slot);
    }
    return frame && frame->slot - slot <= reach ? frame : NULL;
}

// Opens a suspended stack again, down to `frame`, in place of any other coroutine's.
static void resume(struct stack *stack, const struct suspended_frame *frame)
{
    AUTO_FREE struct suspended_stack *suspended =
        suspended_remove(&stack->group->suspended, frame->stack);
    cut(stack, own_depth(stack));
    for (const struct suspended_frame *at = suspended->frames; at <= frame; at++) {
        push(stack, at->slot, at->function, at == suspended->frames);
        put_event(stack, EVENT_RESUME, at->function, suspended->id);
    }
}

// From whatever call site.
static bool is_same_function(const struct stack *stack, uint32_t first, uint32_t second)
{
    const id_vec *originals = stack->group->originals;
    uint32_t both[] = {first, second};
    for (size_t i = 0; originals && i < COUNT_OF(both); i++)
        both[i] = both[i] < originals->count && originals->items[both[i]]
                      ? originals->items[both[i]]
                      : both[i];
    return both[0] == both[1];
}

static bool holds_function(const struct stack *stack, const struct suspended_frame *frame,
                           uint32_t function)
{
    for (const struct suspended_frame *at = frame + 1; at-- > frame->stack->frames;)
        if (at->slot != frame->slot || is_same_function(stack, at->function, function))
            return at->slot == frame->slot;
    return false;
}

// Makes the frame with this slot the top one, if it is known. With `function`, the slot may be an
// untraced frame's, so a suspended frame that could be dead must be of that function.
static bool reach_frame(struct stack *stack, uint64_t slot, const uint32_t *function)
{
    struct fit fit = nearest_open(stack, slot);
    if (fit.distance == 0) {
        cut(stack, fit.depth);
        return true;
    }
    const struct suspended_frame *suspended = find_suspended(stack, slot, 0);
    if (!suspended ||
        (function && !suspended->stack->whole && !holds_function(stack, suspended, *function)))
        return false;
    resume(stack, suspended);
    return true;
}

// Goes to where a new frame with this slot belongs, by distance alone. Returns whether that is on
// a stack with no known frames.
static bool reach_place(struct stack *stack, uint64_t slot)
{
    uint64_t above = slot + sizeof slot; // A frame with this very slot is dead.
    struct fit fit = nearest_open(stack, above);
    bool near = fit.distance <= SLOT_FAR_BYTES;
    if (fit.distance > SLOT_NEAR_BYTES) {
        const struct suspended_frame *suspended =
            find_suspended(stack, above, MIN(fit.distance, SLOT_FAR_BYTES));
        if (suspended && suspended->stack->whole) {
            resume(stack, suspended);
            return false;
        }
    }
    if (!near && stack_owns(stack, slot)) {
        cut(stack, depth_at(stack, 0, own_depth(stack), above));
        return false;
    }
    cut(stack, near ? fit.depth : own_depth(stack));
    return !near || !fit.has_caller;
}

static void enter(struct stack *stack, enum raw_kind kind, uint64_t slot, uint32_t function)
{
    bool new_segment = kind == RAW_SIGNAL || stack->place == PLACE_NEW_SEGMENT;
    bool placed = new_segment || (stack->place == PLACE_ON_TOP && stack->frames.count &&
                                  VEC_LAST(&stack->frames).slot > slot);
    if (kind == RAW_NEST && reach_frame(stack, slot, NULL)) {
        new_segment = false;
        if (VEC_LAST(&stack->frames).chain >= SLOT_CHAIN_LIMIT)
            pop(stack, EVENT_RETURN, 0);
    } else if (!placed) {
        new_segment = reach_place(stack, slot);
    }
    push(stack, slot, function, new_segment);
    put_event(stack, kind == RAW_OPEN ? EVENT_CARRY : EVENT_ENTER, function, 0);
}

static void inherit(struct stack *stack, uint64_t slot, uint32_t function)
{
    bool apart = stack->frames.count && VEC_LAST(&stack->frames).slot - slot > SLOT_FAR_BYTES;
    push(stack, slot, function, apart && !stack_owns(stack, slot));
    put_event(stack, EVENT_RESUME, function, 0);
}

static void return_all(struct stack *stack, uint64_t slot)
{
    if (!reach_frame(stack, slot, NULL)) {
        stack->group->unmatched_returns += !stack->has_ended;
        return;
    }
    for (size_t count = VEC_LAST(&stack->frames).chain + 1; count > 0; count--)
        pop(stack, EVENT_RETURN, 0);
}

// The depth of a function's frame among those that end at `depth` and share a slot; or 0.
static size_t depth_in_chain(const struct stack *stack, size_t depth, uint32_t function)
{
    for (size_t first = depth - stack->frames.items[depth - 1].chain; depth >= first; depth--)
        if (is_same_function(stack, stack->frames.items[depth - 1].function, function))
            return depth;
    return 0;
}

static void return_one(struct stack *stack, uint64_t slot, uint32_t function)
{
    // Without an exact slot, only the top frame can be meant.
    if (!reach_frame(stack, slot, &function) &&
        (!stack->frames.count ||
         VEC_LAST(&stack->frames).slot - slot + SLOT_NEAR_BYTES > 2 * (uint64_t)SLOT_NEAR_BYTES))
        return;
    size_t depth = depth_in_chain(stack, stack->frames.count, function);
    while (depth && stack->frames.count >= depth)
        pop(stack, stack->frames.count == depth ? EVENT_RETURN : EVENT_UNWIND, 0);
}

static void drop_dead(struct stack *stack, uint64_t slot, uint32_t function)
{
    struct fit fit = nearest_open(stack, slot);
    if (fit.distance != 0)
        return;
    size_t depth = function ? depth_in_chain(stack, fit.depth, function)
                            : fit.depth - stack->frames.items[fit.depth - 1].chain;
    if (depth)
        cut(stack, depth - 1);
}

// In a coroutine, which the runtime's own frames have forgotten.
static bool is_suspended(struct stack *stack, uint64_t slot, uint32_t function)
{
    const struct suspended_frame *suspended = find_suspended(stack, slot, 0);
    return suspended && suspended->stack->whole && holds_function(stack, suspended, function);
}

// A span shares the slot of the frame that it is in, and so ends with that one at the latest.
static void begin_span(struct stack *stack, uint64_t slot, uint32_t function)
{
    bool is_alone = reach_place(stack, slot) || !stack->frames.count;
    if (is_alone)
        slot = stack_owns(stack, slot) ? stack->own_top : slot + SLOT_NEAR_BYTES;
    push(stack, is_alone ? slot : VEC_LAST(&stack->frames).slot, function, is_alone);
    put_event(stack, EVENT_ENTER, function, 0);
}

// What began inside the span and is still open is cut, and goes on after it.
static void end_span(struct stack *stack, uint64_t slot, uint32_t function)
{
    enum { MOST_INSIDE = 64 };
    reach_place(stack, slot);
    const struct frame *frames = stack->frames.items;
    size_t end = stack->frames.count;
    size_t depth = end;
    while (depth && end - depth < MOST_INSIDE && frames[depth - 1].function != function)
        depth--;
    if (!depth || frames[depth - 1].function != function) {
        stack->group->unmatched_span_ends++;
        return;
    }
    while (stack->frames.count >= depth)
        pop(stack, stack->frames.count == depth ? EVENT_RETURN : EVENT_CUT, 0);
    for (; depth < end; depth++) {
        push(stack, frames[depth].slot, frames[depth].function, frames[depth].base == depth);
        put_event(stack, EVENT_CARRY, frames[depth].function, 0);
    }
}

static void mark(struct stack *stack, uint64_t slot, uint32_t function)
{
    reach_place(stack, slot);
    put_event(stack, EVENT_ENTER, function, 0);
    put_event(stack, EVENT_RETURN, function, 0);
}

void stack_apply(struct stack *stack, enum raw_kind kind, uint64_t slot, uint32_t function)
{
    if (kind == RAW_PARENT) {
        bool known = reach_frame(stack, slot, &function);
        stack->place = known || !reach_place(stack, slot) ? PLACE_ON_TOP : PLACE_NEW_SEGMENT;
        return;
    }
    if (kind == RAW_RETURN)
        return_all(stack, slot);
    else if (kind == RAW_EXIT || kind == RAW_UNTIMED)
        return_one(stack, slot, function);
    else if (kind == RAW_DEAD)
        drop_dead(stack, slot, function);
    else if (kind == RAW_INHERIT)
        inherit(stack, slot, function);
    else if (kind == RAW_SPAN)
        begin_span(stack, slot, function);
    else if (kind == RAW_SPAN_END)
        end_span(stack, slot, function);
    else if (kind == RAW_MARK)
        mark(stack, slot, function);
    else if (kind != RAW_OPEN || !is_suspended(stack, slot, function) ||
             !reach_frame(stack, slot, &function))
        enter(stack, kind, slot, function);
    stack->place = PLACE_UNKNOWN;
}

void stack_finish(struct stack *stack)
{
    cut(stack, own_depth(stack));
    while (stack->frames.count)
        pop(stack, EVENT_UNFINISHED, 0);
}

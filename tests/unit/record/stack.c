// The stack rebuilder: known cases, then random programs against a model that sees everything.
#include "record/decode/stack.h"

#include "unit/unit.h"

// Slots on the thread's own stack, on two coroutines' and on the signal stack.
#define OWN(depth) (0x7f0000000000 - 64 * (depth))
#define FIRST(depth) (0x500000000000 - 64 * (depth))
#define SECOND(depth) (0x500000100000 - 64 * (depth))
#define HANDLER(depth) (0x600000000000 - 64 * (depth))

struct step {
    enum raw_kind kind;
    uint64_t slot;
    char function;
};

static void start(struct stack *stack, struct stack_group *group, uint64_t top)
{
    stack_init(stack, group);
    stack->own_top = top;
}

// Takes the events as text: >a is a call, < its return, ! an unwinding, +a a resumption, ^a a call
// that began earlier, $ a cut and ? an unfinished call.
static char *take_text(struct stack *stack)
{
    byte_vec text = {0};
    VEC_EACH(event, &stack->events) {
        if (text.count)
            VEC_PUSH(&text, ' ');
        VEC_PUSH(&text, "<>!+$^?"[event->kind]);
        VEC_PUSH(&text, event->function);
    }
    stack->events.count = 0;
    return bytes_take_string(&text);
}

static char *apply(struct stack *stack, const struct step *steps)
{
    for (; steps->slot; steps++)
        stack_apply(stack, steps->kind, steps->slot, steps->function);
    return take_text(stack);
}

#define APPLY(stack, ...) apply(stack, (const struct step[]){__VA_ARGS__, {0}})

// Checks the events that some steps give in a new thread.
#define assert_gives(expected, ...)                                                                \
    do {                                                                                           \
        AUTO(stack_group_fini) struct stack_group group = {0};                                     \
        AUTO(stack_fini) struct stack stack;                                                       \
        start(&stack, &group, OWN(0));                                                             \
        assert_made(APPLY(&stack, __VA_ARGS__), expected);                                         \
    } while (0)

TEST(tail_calls_return_together_and_inlined_calls_one_by_one)
{
    assert_gives(">a >b >c <c <b", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, OWN(2), 'b'},
                 {RAW_NEST, OWN(2), 'c'}, {RAW_RETURN, OWN(2), 0});
    assert_gives(">a >b <b >c !c <a", {RAW_CALL, OWN(1), 'a'}, {RAW_NEST, OWN(1), 'b'},
                 {RAW_EXIT, OWN(1), 'b'}, {RAW_NEST, OWN(1), 'c'}, {RAW_EXIT, OWN(1), 'a'});
}

TEST(a_jump_closes_the_frames_that_it_leaves)
{
    assert_gives(">a >b >c !c !b <a", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, OWN(2), 'b'},
                 {RAW_CALL, OWN(3), 'c'}, {RAW_RETURN, OWN(1), 0});
    assert_gives(">a >b !b >c", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, OWN(2), 'b'},
                 {RAW_CALL, OWN(2), 'c'});
}

TEST(only_the_parent_tells_that_a_deeper_call_follows_a_jump)
{
    assert_gives(">a >b >c", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, OWN(2), 'b'},
                 {RAW_CALL, OWN(5), 'c'});
    assert_gives(">a >b !b >c", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, OWN(2), 'b'},
                 {RAW_PARENT, OWN(1), 'a'}, {RAW_CALL, OWN(5), 'c'});
    assert_gives(">a >b !b >c", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, OWN(2), 'b'},
                 {RAW_DEAD, OWN(2), 0}, {RAW_CALL, OWN(5), 'c'});
}

TEST(a_handler_shows_under_what_it_interrupted)
{
    assert_gives(">a >x >h <h <x", {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, FIRST(1), 'x'},
                 {RAW_SIGNAL, HANDLER(1), 'h'}, {RAW_RETURN, HANDLER(1), 0},
                 {RAW_RETURN, FIRST(1), 0});
}

TEST(a_coroutine_takes_the_place_of_another_and_comes_back)
{
    assert_gives(">a >x >y !y !x >p !p +x +y <y", {RAW_CALL, OWN(1), 'a'},
                 {RAW_CALL, FIRST(1), 'x'}, {RAW_CALL, FIRST(2), 'y'}, {RAW_CALL, SECOND(1), 'p'},
                 {RAW_RETURN, FIRST(2), 0});
}

TEST(a_span_that_ends_inside_a_call_cuts_it)
{
    assert_gives(">a >s >b $b <s ^b <b", {RAW_CALL, OWN(1), 'a'}, {RAW_SPAN, OWN(2), 's'},
                 {RAW_CALL, OWN(2), 'b'}, {RAW_SPAN_END, OWN(3), 's'}, {RAW_RETURN, OWN(2), 0});
}

TEST(a_coroutine_moves_between_threads)
{
    AUTO(stack_group_fini) struct stack_group group = {0};
    AUTO(stack_fini) struct stack one;
    AUTO(stack_fini) struct stack two;
    start(&one, &group, OWN(0));
    start(&two, &group, OWN(1 << 20));
    assert_made(APPLY(&one, {RAW_CALL, OWN(1), 'a'}, {RAW_CALL, FIRST(1), 'x'}), ">a >x");
    stack_apply(&two, RAW_RETURN, FIRST(1), 0);
    assert_int_not_equal(one.events.items->stack_id, 0);
    assert_int_equal(two.events.items->stack_id, one.events.items->stack_id);
    assert_made(take_text(&two), "+x <x");
    stack_finish(&one);
    assert_made(take_text(&one), "!x ?a");
}

TEST(a_dead_frame_does_not_hide_a_live_one_in_another_thread)
{
    AUTO(stack_group_fini) struct stack_group group = {0};
    AUTO(stack_fini) struct stack one;
    AUTO(stack_fini) struct stack two;
    start(&one, &group, OWN(0));
    start(&two, &group, OWN(1 << 20));
    assert_made(APPLY(&one, {RAW_CALL, FIRST(1), 'x'}, {RAW_CALL, FIRST(2), 'y'},
                      {RAW_CALL, FIRST(2), 'z'}),
                ">x >y !y >z");
    assert_made(APPLY(&two, {RAW_RETURN, FIRST(2), 0}), "+x +z <z");
}

TEST(what_matches_nothing_is_counted)
{
    AUTO(stack_group_fini) struct stack_group group = {0};
    AUTO(stack_fini) struct stack stack;
    start(&stack, &group, OWN(0));
    assert_made(APPLY(&stack, {RAW_CALL, OWN(1), 'a'}, {RAW_RETURN, OWN(7), 0},
                      {RAW_SPAN_END, OWN(2), 's'}),
                ">a");
    assert_int_equal(group.unmatched_returns, 1);
    assert_int_equal(group.unmatched_span_ends, 1);
}

TEST(endless_tail_calls_stay_bounded)
{
    AUTO(stack_group_fini) struct stack_group group = {0};
    AUTO(stack_fini) struct stack stack;
    start(&stack, &group, OWN(0));
    stack_apply(&stack, RAW_CALL, OWN(1), 'a');
    for (int i = 0; i < 3 * SLOT_CHAIN_LIMIT; i++)
        stack_apply(&stack, RAW_NEST, OWN(1), 'b');
    assert_int_equal(stack.frames.count, SLOT_CHAIN_LIMIT + 1);
}

// The model is the program itself: it knows every machine stack, and which thread is on which.
enum { THREADS = 2, COROUTINES = 4, MOST_DEPTH = 12 };

struct machine_stack {
    uint64_t top;
    struct frame frames[MOST_DEPTH];
    size_t depth;
};

struct model_thread {
    struct stack stack;
    struct machine_stack *own;
    struct machine_stack *running; // That, or a coroutine's.
    bool has_jumped;               // Since its last raw event.
    id_vec shown;                  // The open calls, as its events have told them.
};

struct model {
    uint64_t seed;
    struct machine_stack stacks[THREADS + COROUTINES];
    struct model_thread threads[THREADS];
    uint32_t calls; // Each call has a function of its own.
    uint32_t entered;
};

// After a raw event, the thread must show its own frames, and then those of its coroutine.
static void check(struct model *model, struct model_thread *thread)
{
    thread->has_jumped = false;
    for (struct model_thread *it = model->threads; it < model->threads + THREADS; it++) {
        VEC_EACH(event, &it->stack.events) {
            model->entered += event->kind == EVENT_ENTER;
            if (event_opens(event->kind))
                VEC_PUSH(&it->shown, event->function);
            else
                assert_int_equal(it->shown.items[--it->shown.count], event->function);
        }
        it->stack.events.count = 0;
    }
    size_t own = thread->own->depth;
    assert_int_equal(thread->shown.count,
                     own + (thread->running == thread->own ? 0 : thread->running->depth));
    for (size_t i = 0; i < thread->shown.count; i++)
        assert_int_equal(
            thread->shown.items[i],
            (i < own ? thread->own->frames[i] : thread->running->frames[i - own]).function);
    assert_int_equal(model->entered, model->calls);
}

static void call(struct model *model, struct model_thread *thread)
{
    struct machine_stack *at = thread->running;
    const struct frame *caller = at->depth ? &at->frames[at->depth - 1] : NULL;
    bool is_tail_call = caller && random_below(&model->seed, 5) == 0;
    uint64_t slot = (caller ? caller->slot : at->top) -
                    (is_tail_call ? 0 : 16 * (1 + random_below(&model->seed, 400)));
    // The runtime names the parent, unless the call is near the frame that it takes for the top.
    bool is_obvious = caller && thread->shown.count &&
                      VEC_LAST(&thread->shown) == caller->function &&
                      caller->slot - slot <= SLOT_NEAR_BYTES;
    if (caller && !is_tail_call && !is_obvious)
        stack_apply(&thread->stack, RAW_PARENT, caller->slot, caller->function);
    at->frames[at->depth++] = (struct frame){.slot = slot, .function = ++model->calls};
    stack_apply(&thread->stack, is_tail_call ? RAW_NEST : RAW_CALL, slot, model->calls);
}

// Drops the top frame, with those that reached it by tail calls.
static uint64_t leave(struct machine_stack *at)
{
    uint64_t slot = at->frames[at->depth - 1].slot;
    while (at->depth && at->frames[at->depth - 1].slot == slot)
        at->depth--;
    return slot;
}

static void take_step(struct model *model)
{
    struct model_thread *thread = &model->threads[random_below(&model->seed, THREADS)];
    struct machine_stack *at = thread->running;
    bool may_leave = at->depth && at->frames[at->depth - 1].slot != at->frames[0].slot;
    uint32_t choice = random_below(&model->seed, 10);
    // A switch of stacks has no raw event, nor has a jump. So nothing can tell of a jump on a stack
    // that is left before the next one.
    if (choice == 0 && !thread->has_jumped) {
        struct machine_stack *next =
            &model->stacks[THREADS + random_below(&model->seed, COROUTINES)];
        bool is_taken = model->threads[0].running == next || model->threads[1].running == next;
        thread->running = is_taken || !thread->own->depth ? thread->own : next;
    } else if (choice == 1 && may_leave) {
        leave(at);
        thread->has_jumped = true;
    } else if (choice < 5 && may_leave) {
        stack_apply(&thread->stack, RAW_RETURN, leave(at), 0);
        check(model, thread);
    } else if (at->depth < MOST_DEPTH) {
        call(model, thread);
        check(model, thread);
    }
}

TEST(random_programs_show_their_true_stacks)
{
    for (uint64_t seed = 1; seed <= 300; seed++) {
        AUTO(stack_group_fini) struct stack_group group = {0};
        struct model model = {.seed = seed};
        for (size_t i = 0; i < THREADS + COROUTINES; i++)
            model.stacks[i].top = i < THREADS ? OWN(i << 20) : FIRST(i << 16);
        for (size_t i = 0; i < THREADS; i++) {
            model.threads[i].own = model.threads[i].running = &model.stacks[i];
            start(&model.threads[i].stack, &group, model.stacks[i].top);
        }
        for (int step = 0; step < 1000; step++)
            take_step(&model);
        assert_int_equal(group.unmatched_returns, 0);
        for (size_t i = 0; i < THREADS; i++) {
            stack_fini(&model.threads[i].stack);
            vec_fini(&model.threads[i].shown);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tail_calls_return_together_and_inlined_calls_one_by_one),
        cmocka_unit_test(a_jump_closes_the_frames_that_it_leaves),
        cmocka_unit_test(only_the_parent_tells_that_a_deeper_call_follows_a_jump),
        cmocka_unit_test(a_handler_shows_under_what_it_interrupted),
        cmocka_unit_test(a_coroutine_takes_the_place_of_another_and_comes_back),
        cmocka_unit_test(a_span_that_ends_inside_a_call_cuts_it),
        cmocka_unit_test(a_coroutine_moves_between_threads),
        cmocka_unit_test(a_dead_frame_does_not_hide_a_live_one_in_another_thread),
        cmocka_unit_test(what_matches_nothing_is_counted),
        cmocka_unit_test(endless_tail_calls_stay_bounded),
        cmocka_unit_test(random_programs_show_their_true_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

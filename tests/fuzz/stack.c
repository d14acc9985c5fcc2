// Any raw events, three bytes each, in two threads: the events must nest, and each call count once.
#include "record/decode/stack.h"
#include "fuzz.h"

struct checked {
    struct stack stack;
    id_vec open;
};

// Gives the number of calls among its new events.
static size_t check(struct checked *it)
{
    size_t calls = 0;
    VEC_EACH(event, &it->stack.events) {
        calls += event->kind == EVENT_ENTER;
        if (event_opens(event->kind))
            VEC_PUSH(&it->open, event->function);
        else if (!it->open.count || it->open.items[--it->open.count] != event->function)
            abort();
    }
    it->stack.events.count = 0;
    if (it->open.count != it->stack.frames.count)
        abort();
    return calls;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // The threads' own stacks, and two others that lie close together.
    static const uint64_t tops[] = {0x7f0000000000, 0x7e0000000000, 0x500000004000, 0x500000000000};
    AUTO(stack_group_fini) struct stack_group group = {0};
    struct checked threads[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        stack_init(&threads[i].stack, &group);
        threads[i].stack.own_top = tops[i];
    }
    for (; size >= 3; data += 3, size -= 3) {
        struct stack *stack = &threads[data[0] >> 7].stack;
        enum raw_kind kind = data[0] % 16;
        uint64_t slot = tops[data[1] >> 6] - ((data[1] % 16 * 8ULL) << (data[1] / 16 % 4 * 5));
        if (kind <= RAW_INHERIT)
            stack_apply(stack, kind, slot, data[2] % 8);
        else
            stack_finish(stack);
        bool is_call = kind <= RAW_SIGNAL || kind == RAW_SPAN || kind == RAW_MARK;
        if (check(&threads[0]) + check(&threads[1]) != is_call)
            abort();
    }
    for (size_t i = 0; i < 2; i++) {
        stack_fini(&threads[i].stack);
        vec_fini(&threads[i].open);
    }
    return 0;
}

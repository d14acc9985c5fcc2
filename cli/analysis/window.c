#include "analysis/window.h"

// An event at `time_ns`, which lies between the previous one and `next`.
static struct event between(const struct window *window, const struct event *next, uint64_t time_ns,
                            enum event_kind kind)
{
    uint64_t run_ns =
        MIN(window->previous.run_ns + (time_ns - window->previous.time_ns), next->run_ns);
    return (struct event){.time_ns = time_ns, .run_ns = run_ns, .kind = kind};
}

void window_apply(struct window *window, const event_vec *events, event_vec *clipped)
{
    clipped->count = 0;
    VEC_EACH(event, events) {
        if (window->phase == WINDOW_BEFORE && event->time_ns >= window->from_ns) {
            window->phase = WINDOW_INSIDE;
            struct event carry = between(window, event, window->from_ns, EVENT_CARRY);
            VEC_EACH(function, &window->open) {
                carry.function = *function;
                VEC_PUSH(clipped, carry);
            }
        }
        if (window->phase == WINDOW_INSIDE && event->time_ns > window->to_ns) {
            window->phase = WINDOW_AFTER;
            for (size_t i = 0; i < window->open.count; i++)
                VEC_PUSH(clipped, between(window, event, window->to_ns, EVENT_CUT));
        }
        if (window->phase == WINDOW_AFTER)
            return;
        if (window->phase == WINDOW_INSIDE)
            VEC_PUSH(clipped, *event);
        if (event_opens(event->kind))
            VEC_PUSH(&window->open, event->function);
        else
            window->open.count--;
        window->previous = *event;
    }
}

void window_fini(struct window *window)
{
    vec_fini(&window->open);
}

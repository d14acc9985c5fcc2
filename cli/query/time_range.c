#include "query/time_range.h"

// An event at `time_ns`, which lies between the previous one and `next`.
static struct event between(const struct window *window, const struct event *next, uint64_t time_ns,
                            enum event_kind kind)
{
    uint64_t run_ns =
        MIN(window->previous.run_ns + (time_ns - window->previous.time_ns), next->run_ns);
    return (struct event){.time_ns = time_ns, .run_ns = run_ns, .kind = kind};
}

static void begin(struct window *window, const struct event *next, event_vec *clipped)
{
    window->phase = WINDOW_INSIDE;
    window->outer_count = window->no_outer ? window->open.count : 0;
    struct event carry = between(window, next, window->from_ns, EVENT_CARRY);
    for (size_t i = window->outer_count; i < window->open.count; i++) {
        carry.function = window->open.items[i].function;
        carry.stack = event_values(&window->open.items[i]);
        VEC_PUSH(clipped, carry);
    }
}

// A call that is left by a jump ends at the very time that the next one begins.
static bool is_past_end(const struct window *window, const struct event *event)
{
    return event->time_ns > window->to_ns ||
           (window->no_outer && event->time_ns == window->to_ns && !event_is_mark(event->kind) &&
            event_opens(event->kind) && window->open.count == window->outer_count &&
            window->from_ns < window->to_ns);
}

// Adds the part of a wait that lies in the range.
static void clip_wait(struct window *window, const struct event *wait, event_vec *clipped)
{
    struct event start = {.time_ns = wait->time_ns - event_amount(wait),
                          .run_ns = wait->run_ns - event_amount(wait)};
    if (wait->time_ns < window->from_ns || start.time_ns > window->to_ns)
        return;
    if (window->phase == WINDOW_BEFORE && start.time_ns >= window->from_ns)
        begin(window, &start, clipped);
    window->previous = start;
    if (window->phase == WINDOW_BEFORE)
        begin(window, wait, clipped);
    uint64_t end_ns = MIN(wait->time_ns, window->to_ns);
    VEC_PUSH(clipped, event_mark(end_ns, start.run_ns + (end_ns - start.time_ns), wait->kind,
                                 end_ns - MAX(start.time_ns, window->from_ns)));
}

void window_apply(struct window *window, const event_vec *events, event_vec *clipped)
{
    clipped->count = 0;
    VEC_EACH(event, events) {
        if (event->kind == EVENT_BLOCKED || event->kind == EVENT_PREEMPTED)
            clip_wait(window, event, clipped);
        if (window->phase == WINDOW_BEFORE && event->time_ns >= window->from_ns)
            begin(window, event, clipped);
        if (window->phase == WINDOW_INSIDE && is_past_end(window, event)) {
            window->phase = WINDOW_AFTER;
            for (size_t i = window->outer_count; i < window->open.count; i++)
                VEC_PUSH(clipped, between(window, event, window->to_ns, EVENT_CUT));
        }
        if (window->phase == WINDOW_AFTER)
            return;
        window->previous = *event;
        if (event_is_mark(event->kind)) {
            if (event->kind >= EVENT_READING) // Earlier ones too: they say where a count starts.
                VEC_PUSH(clipped, *event);
            continue;
        }
        if (event_opens(event->kind))
            VEC_PUSH(&window->open, *event);
        else
            window->open.count--;
        if (window->open.count < window->outer_count)
            window->outer_count--;
        else if (window->phase == WINDOW_INSIDE)
            VEC_PUSH(clipped, *event);
    }
}

void window_fini(struct window *window)
{
    vec_fini(&window->open);
}

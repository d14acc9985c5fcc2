#include "record/pipeline/toggle_filter.h"

void turns_add(struct turns *turns, enum turn turn, uint64_t time_ns)
{
    count_vec *times = &turns->times_ns;
    bool is_off = times->count % 2;
    if (turn && !turns->is_finished && is_off == (turn == TURN_ON))
        VEC_PUSH(times, times->count ? MAX(time_ns, VEC_LAST(times)) : time_ns);
    turns->is_finished |= turn == TURN_FINISH;
}

static bool is_on(const struct shutter *shutter)
{
    return shutter->turn_count % 2 == 0;
}

static void pass_wait(const struct shutter *shutter, enum event_kind kind, uint64_t start_ns,
                      struct event end, event_vec *passed)
{
    if (is_on(shutter) && end.time_ns > start_ns)
        VEC_PUSH(passed, event_mark(end.time_ns, end.run_ns, kind, end.time_ns - start_ns));
}

// Turns at the time of `shutter->previous`.
static void turn(struct shutter *shutter, event_vec *passed)
{
    struct event at = shutter->previous;
    shutter->turn_count++;
    for (size_t i = 0; is_on(shutter) && i < LIMIT_COUNTERS; i++) {
        if (shutter->unsaid[i])
            VEC_PUSH(passed,
                     event_mark(at.time_ns, at.run_ns, EVENT_READING + i, shutter->unsaid[i]));
        shutter->unsaid[i] = 0;
    }
    VEC_EACH(opening, &shutter->open)
        VEC_PUSH(passed, is_on(shutter) ? (struct event){at.time_ns, at.run_ns, opening->function,
                                                         EVENT_CARRY, event_values(opening)}
                                        : (struct event){at.time_ns, at.run_ns, 0, EVENT_CUT, 0});
}

static void take(struct shutter *shutter, const struct turns *turns, const struct event *event,
                 event_vec *passed)
{
    bool is_wait = event->kind == EVENT_BLOCKED || event->kind == EVENT_PREEMPTED;
    uint64_t start_ns = is_wait ? event->time_ns - event_amount(event) : UINT64_MAX;
    struct event *at = &shutter->previous;
    while (shutter->turn_count < turns->times_ns.count &&
           turns->times_ns.items[shutter->turn_count] <= event->time_ns) {
        uint64_t time_ns = MAX(turns->times_ns.items[shutter->turn_count], at->time_ns);
        *at = (struct event){time_ns,
                             .run_ns = MIN(at->run_ns + (time_ns - at->time_ns), event->run_ns)};
        pass_wait(shutter, event->kind, start_ns, *at, passed);
        start_ns = MAX(start_ns, time_ns);
        turn(shutter, passed);
    }
    *at = *event;
    if (is_wait)
        pass_wait(shutter, event->kind, start_ns, *event, passed);
    else if (is_on(shutter))
        VEC_PUSH(passed, *event);
    else if (event_is_mark(event->kind))
        shutter->unsaid[event->kind - EVENT_READING] = event_amount(event);
    if (event_is_mark(event->kind))
        return;
    if (event_opens(event->kind))
        VEC_PUSH(&shutter->open, *event);
    else
        shutter->open.count--;
}

void shutter_apply(struct shutter *shutter, struct turns *turns, const struct filter_rules *rules,
                   const event_vec *events, event_vec *passed)
{
    passed->count = 0;
    VEC_EACH(event, events) {
        if (event->kind == EVENT_ENTER)
            turns_add(turns, filter_trigger(rules, event->function)->turn, event->time_ns);
        take(shutter, turns, event, passed);
    }
}

#include "filter/toggle_filter.h"

void toggles_add(struct toggles *toggles, enum toggle toggle, uint64_t time_ns)
{
    count_vec *times = &toggles->times_ns;
    if (toggle && !toggles->is_finished && toggles_are_on(toggles) != (toggle == TOGGLE_ON))
        VEC_PUSH(times, times->count ? MAX(time_ns, VEC_LAST(times)) : time_ns);
    toggles->is_finished |= toggle == TOGGLE_FINISH;
}

static bool is_on(const struct toggle_filter *filter)
{
    return filter->toggle_count % 2 == 0;
}

static void pass_wait(const struct toggle_filter *filter, enum event_kind kind, uint64_t start_ns,
                      struct event end, event_vec *passed)
{
    if (is_on(filter) && end.time_ns > start_ns)
        VEC_PUSH(passed, event_mark(end.time_ns, end.run_ns, kind, end.time_ns - start_ns));
}

// Toggles at the time of the previous event.
static void toggle(struct toggle_filter *filter, event_vec *passed)
{
    struct event at = filter->previous;
    filter->toggle_count++;
    for (size_t i = 0; is_on(filter) && i < LIMIT_COUNTERS; i++) {
        if (filter->unsaid[i])
            VEC_PUSH(passed,
                     event_mark(at.time_ns, at.run_ns, EVENT_COUNTER + i, filter->unsaid[i]));
        filter->unsaid[i] = 0;
    }
    VEC_EACH(opening, &filter->open) {
        struct event carry = event_at(at.time_ns, at.run_ns, EVENT_CARRY, opening->function);
        carry.payload = event_values(opening);
        VEC_PUSH(passed, is_on(filter) ? carry : event_at(at.time_ns, at.run_ns, EVENT_CUT, 0));
    }
}

void toggle_filter_take(struct toggle_filter *filter, const struct toggles *toggles,
                        const struct event *event, event_vec *passed)
{
    bool is_wait = event->kind == EVENT_BLOCKED || event->kind == EVENT_PREEMPTED;
    uint64_t start_ns = is_wait ? event->time_ns - event_amount(event) : UINT64_MAX;
    struct event *at = &filter->previous;
    while (filter->toggle_count < toggles->times_ns.count &&
           toggles->times_ns.items[filter->toggle_count] <= event->time_ns) {
        uint64_t time_ns = MAX(toggles->times_ns.items[filter->toggle_count], at->time_ns);
        *at = event_at(time_ns, MIN(at->run_ns + (time_ns - at->time_ns), event->run_ns), 0, 0);
        pass_wait(filter, event->kind, start_ns, *at, passed);
        start_ns = MAX(start_ns, time_ns);
        toggle(filter, passed);
    }
    *at = *event;
    if (is_wait)
        pass_wait(filter, event->kind, start_ns, *event, passed);
    else if (is_on(filter))
        VEC_PUSH(passed, *event);
    else if (event_is_mark(event->kind))
        filter->unsaid[event->kind - EVENT_COUNTER] = event_amount(event);
    if (event_is_mark(event->kind))
        return;
    if (event_opens(event->kind))
        VEC_PUSH(&filter->open, *event);
    else
        filter->open.count--;
}

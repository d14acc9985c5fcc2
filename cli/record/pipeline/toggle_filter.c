#include "record/pipeline/toggle_filter.h"

void toggles_add(struct toggles *toggles, enum toggle toggle, uint64_t time_ns)
{
    count_vec *times = &toggles->times_ns;
    bool is_off = times->count % 2;
    if (toggle && !toggles->is_finished && is_off == (toggle == TOGGLE_ON))
        VEC_PUSH(times, times->count ? MAX(time_ns, VEC_LAST(times)) : time_ns);
    toggles->is_finished |= toggle == TOGGLE_FINISH;
}

static bool is_on(const struct toggle_filter *toggle_filter)
{
    return toggle_filter->toggle_count % 2 == 0;
}

static void pass_wait(const struct toggle_filter *toggle_filter, enum event_kind kind,
                      uint64_t start_ns, struct event end, event_vec *passed)
{
    if (is_on(toggle_filter) && end.time_ns > start_ns)
        VEC_PUSH(passed, event_mark(end.time_ns, end.run_ns, kind, end.time_ns - start_ns));
}

// Turns at the time of `shutter->previous`.
static void toggle(struct toggle_filter *toggle_filter, event_vec *passed)
{
    struct event at = toggle_filter->previous;
    toggle_filter->toggle_count++;
    for (size_t i = 0; is_on(toggle_filter) && i < LIMIT_COUNTERS; i++) {
        if (toggle_filter->unsaid[i])
            VEC_PUSH(passed, event_mark(at.time_ns, at.run_ns, EVENT_COUNTER + i,
                                        toggle_filter->unsaid[i]));
        toggle_filter->unsaid[i] = 0;
    }
    VEC_EACH(opening, &toggle_filter->open)
        VEC_PUSH(passed, is_on(toggle_filter) ? (struct event){.time_ns = at.time_ns,
                                                               .run_ns = at.run_ns,
                                                               .function = opening->function,
                                                               .kind = EVENT_CARRY,
                                                               .payload = event_values(opening)}
                                              : event_at(at.time_ns, at.run_ns, EVENT_CUT, 0));
}

static void take(struct toggle_filter *toggle_filter, const struct toggles *toggles,
                 const struct event *event, event_vec *passed)
{
    bool is_wait = event->kind == EVENT_BLOCKED || event->kind == EVENT_PREEMPTED;
    uint64_t start_ns = is_wait ? event->time_ns - event_amount(event) : UINT64_MAX;
    struct event *at = &toggle_filter->previous;
    while (toggle_filter->toggle_count < toggles->times_ns.count &&
           toggles->times_ns.items[toggle_filter->toggle_count] <= event->time_ns) {
        uint64_t time_ns = MAX(toggles->times_ns.items[toggle_filter->toggle_count], at->time_ns);
        *at = (struct event){time_ns,
                             .run_ns = MIN(at->run_ns + (time_ns - at->time_ns), event->run_ns)};
        pass_wait(toggle_filter, event->kind, start_ns, *at, passed);
        start_ns = MAX(start_ns, time_ns);
        toggle(toggle_filter, passed);
    }
    *at = *event;
    if (is_wait)
        pass_wait(toggle_filter, event->kind, start_ns, *event, passed);
    else if (is_on(toggle_filter))
        VEC_PUSH(passed, *event);
    else if (event_is_mark(event->kind))
        toggle_filter->unsaid[event->kind - EVENT_COUNTER] = event_amount(event);
    if (event_is_mark(event->kind))
        return;
    if (event_opens(event->kind))
        VEC_PUSH(&toggle_filter->open, *event);
    else
        toggle_filter->open.count--;
}

void toggle_filter_apply(struct toggle_filter *toggle_filter, struct toggles *toggles,
                         const struct filter_rules *rules, const event_vec *events,
                         event_vec *passed)
{
    passed->count = 0;
    VEC_EACH(event, events) {
        if (event->kind == EVENT_ENTER)
            toggles_add(toggles, filter_trigger(rules, event->function)->toggle, event->time_ns);
        take(toggle_filter, toggles, event, passed);
    }
}

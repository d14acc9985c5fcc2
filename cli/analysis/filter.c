#include "analysis/filter.h"

bool filter_looks_at_entry(const struct filter_options *options)
{
    return options->include.count || options->exclude.count || options->hide.count ||
           options->locations.count || options->max_depth || options->min_size_bytes;
}

struct filter_rules filter_rules_from(const struct filter_options *options)
{
    uint32_t depth =
        options->max_depth ? MIN(options->max_depth, SCOPE_UNLIMITED) : SCOPE_UNLIMITED;
    return (struct filter_rules){
        .scope = {.root = options->include.count ? 0 : depth, .max_depth = depth},
        .min_time_ns = options->min_time_ns,
        .has_goals = options->goals.count > 0,
        .active = filter_looks_at_entry(options) || options->min_time_ns || options->goals.count,
    };
}

// Passes an event on, after the readings that go with it.
static void keep(struct filter *filter, const struct filter_rules *rules, const struct event *event,
                 const uint64_t *readings, event_vec *kept)
{
    // A wait ends at its event's time, and nothing may lie inside it.
    uint64_t before_ns = event_is_mark(event->kind) ? event_amount(event) : 0;
    for (size_t i = 0; i < rules->counter_count; i++)
        if (readings[i] != filter->told[i])
            VEC_PUSH(kept, event_mark(event->time_ns - before_ns, event->run_ns - before_ns,
                                      EVENT_READING + i, filter->told[i] = readings[i]));
    VEC_PUSH(kept, *event);
}

static void keep_open_calls(struct filter *filter, const struct filter_rules *rules,
                            event_vec *kept)
{
    for (size_t depth = filter->kept_depth; depth < filter->frames.count; depth++)
        if (filter->frames.items[depth].shown)
            keep(filter, rules, &filter->frames.items[depth].opening,
                 rules->counter_count
                     ? &filter->opening_readings.items[depth * rules->counter_count]
                     : NULL,
                 kept);
    filter->kept_depth = filter->frames.count;
}

static void open_call(struct filter *filter, const struct filter_rules *rules,
                      const struct event *event, event_vec *kept)
{
    unsigned action = rules->actions.items[event->function];
    struct filter_frame frame = {
        .opening = *event,
        .scope = filter->frames.count ? VEC_LAST(&filter->frames).scope : rules->scope.root,
        .wanted = !rules->has_goals || (action & ACTION_GOAL),
    };
    frame.shown = scope_enter(&rules->scope, action, &frame.scope);
    VEC_PUSH(&filter->frames, frame);
    for (size_t i = 0; i < rules->counter_count; i++)
        VEC_PUSH(&filter->opening_readings, filter->readings[i]);
    if (frame.wanted && !rules->min_time_ns)
        keep_open_calls(filter, rules, kept);
}

static void close_call(struct filter *filter, const struct filter_rules *rules,
                       const struct event *event, event_vec *kept)
{
    const struct filter_frame *frame = &VEC_LAST(&filter->frames);
    if (frame->wanted && event->run_ns - frame->opening.run_ns >= rules->min_time_ns)
        keep_open_calls(filter, rules, kept);
    if (filter->kept_depth == filter->frames.count--) {
        filter->kept_depth--;
        if (frame->shown)
            keep(filter, rules, event, filter->readings, kept);
    }
    filter->opening_readings.count -= rules->counter_count;
}

static void take_mark(struct filter *filter, const struct filter_rules *rules,
                      const struct event *mark, event_vec *kept)
{
    uint64_t amount = event_amount(mark);
    if (mark->kind >= EVENT_READING) {
        size_t counter = mark->kind - EVENT_READING;
        filter->readings[counter] = reading_add(amount, filter->dropped[counter]);
        return;
    }
    size_t counter = rules->first_state + 1 + (mark->kind == EVENT_PREEMPTED);
    uint32_t scope = filter->frames.count ? VEC_LAST(&filter->frames).scope : 0;
    if (!rules->has_goals && amount >= rules->min_time_ns &&
        scope_enter(&rules->scope, 0, &scope)) {
        keep_open_calls(filter, rules, kept);
        keep(filter, rules, mark, filter->readings, kept);
    } else if (counter < rules->counter_count) {
        filter->dropped[counter] = reading_add(filter->dropped[counter], amount);
        filter->readings[counter] = reading_add(filter->readings[counter], amount);
    }
}

void filter_apply(struct filter *filter, const struct filter_rules *rules, const event_vec *events,
                  event_vec *kept)
{
    kept->count = 0;
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            take_mark(filter, rules, event, kept);
        else if (event_opens(event->kind))
            open_call(filter, rules, event, kept);
        else
            close_call(filter, rules, event, kept);
    }
}

void filter_fini(struct filter *filter)
{
    vec_fini(&filter->frames);
    vec_fini(&filter->opening_readings);
}

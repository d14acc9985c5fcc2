// The fate of a call may depend on its end, or on a callee. Holding every event until then would
// take memory without limit, so only the open calls are held. To keep a call is to keep its
// callers, so those that are known to be kept are the bottom of the stack:
//
//     frames    main  load | parse  next        if `next` turns out to be kept, `parse` and
//               passed on  | held back          `next` are passed on, and kept_depth becomes 4
//
// A held event goes out late, so its frame also holds the counter values of its time.
#include "filter/filter.h"

// Passes an event on, after the counter values that go with it.
static void keep(struct filter *filter, const struct filter_rules *rules, const struct event *event,
                 const uint64_t *counter_values, event_vec *kept)
{
    // A wait ends at its event's time, and nothing may lie inside it.
    uint64_t before_ns = event_is_mark(event->kind) ? event_amount(event) : 0;
    for (size_t i = 0; i < rules->counter_count; i++)
        if (counter_values[i] != filter->told[i])
            VEC_PUSH(kept, event_mark(event->time_ns - before_ns, event->run_ns - before_ns,
                                      EVENT_COUNTER + i, filter->told[i] = counter_values[i]));
    VEC_PUSH(kept, *event);
}

static void keep_open_calls(struct filter *filter, const struct filter_rules *rules,
                            event_vec *kept)
{
    for (size_t depth = filter->kept_depth; depth < filter->frames.count; depth++)
        if (filter->frames.items[depth].shown)
            keep(filter, rules, &filter->frames.items[depth].opening,
                 rules->counter_count ? &filter->opening_values.items[depth * rules->counter_count]
                                      : NULL,
                 kept);
    filter->kept_depth = filter->frames.count;
}

static bool meets_conditions(const struct filter_rules *rules, const struct payloads *payloads,
                             const struct event *event)
{
    const struct payload *payload =
        event_values(event) ? payloads_at(payloads, event->payload) : NULL;
    return filter_conditions_hold(rules, event->function, false,
                                  payload ? &payload->bytes : NULL) &&
           (payload && payload->outcome
                ? payload->outcome->passes
                : filter_conditions_hold(rules, event->function, true, NULL));
}

static void open_call(struct filter *filter, const struct filter_rules *rules,
                      const struct payloads *payloads, const struct event *event, event_vec *kept)
{
    const struct trigger *trigger = filter_trigger(rules, event->function);
    unsigned action = rules->actions.items[event->function];
    if (trigger->conditions && !meets_conditions(rules, payloads, event))
        action = (action & ~ACTION_INCLUDE) | ACTION_HIDE;
    struct filter_frame frame = filter->frames.count
                                    ? VEC_LAST(&filter->frames)
                                    : (struct filter_frame){.min_time_ns = rules->min_time_ns,
                                                            .min_size_bytes = rules->min_size_bytes,
                                                            .scope = rules->scope.root,
                                                            .included = rules->scope.root};
    frame.opening = *event;
    frame.wanted = !rules->has_goals || (action & ACTION_GOAL);
    frame.included |= action & ACTION_INCLUDE;
    if (trigger->has_time)
        frame.min_time_ns = trigger->min_time_ns;
    if (trigger->has_size)
        frame.min_size_bytes = trigger->min_size_bytes;
    if (event->function < rules->sizes_bytes.count &&
        rules->sizes_bytes.items[event->function] < frame.min_size_bytes)
        action |= ACTION_HIDE;
    if (trigger->depth && frame.included) // It counts afresh, as a match of -F does.
        frame.shown = scope_enter(&(struct scope_rules){.max_depth = trigger->depth},
                                  action | ACTION_INCLUDE, &frame.scope);
    else
        frame.shown = scope_enter(&rules->scope, action, &frame.scope);
    VEC_PUSH(&filter->frames, frame);
    for (size_t i = 0; i < rules->counter_count; i++)
        VEC_PUSH(&filter->opening_values, filter->counter_values[i]);
    if (frame.wanted && (!frame.min_time_ns || trigger->is_traced))
        keep_open_calls(filter, rules, kept);
}

static void close_call(struct filter *filter, const struct filter_rules *rules,
                       const struct event *event, event_vec *kept)
{
    const struct filter_frame *frame = &VEC_LAST(&filter->frames);
    if (frame->wanted && event->run_ns - frame->opening.run_ns >= frame->min_time_ns)
        keep_open_calls(filter, rules, kept);
    if (filter->kept_depth == filter->frames.count--) {
        filter->kept_depth--;
        if (frame->shown)
            keep(filter, rules, event, filter->counter_values, kept);
    }
    filter->opening_values.count -= rules->counter_count;
}

static void take_mark(struct filter *filter, const struct filter_rules *rules,
                      const struct event *mark, event_vec *kept)
{
    uint64_t amount = event_amount(mark);
    if (mark->kind >= EVENT_COUNTER) {
        size_t counter = mark->kind - EVENT_COUNTER;
        filter->counter_values[counter] = counter_value_add(amount, filter->dropped[counter]);
        return;
    }
    size_t counter = rules->first_state + 1 + (mark->kind == EVENT_PREEMPTED);
    uint32_t scope = filter->frames.count ? VEC_LAST(&filter->frames).scope : 0;
    if (!rules->has_goals && scope_enter(&rules->scope, 0, &scope) &&
        amount >= VEC_LAST(&filter->frames).min_time_ns) {
        keep_open_calls(filter, rules, kept);
        keep(filter, rules, mark, filter->counter_values, kept);
    } else if (counter < rules->counter_count) {
        filter->dropped[counter] = counter_value_add(filter->dropped[counter], amount);
        filter->counter_values[counter] =
            counter_value_add(filter->counter_values[counter], amount);
    }
}

void filter_apply(struct filter *filter, const struct filter_rules *rules,
                  const struct payloads *payloads, const event_vec *events, event_vec *kept)
{
    kept->count = 0;
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            take_mark(filter, rules, event, kept);
        else if (event_opens(event->kind))
            open_call(filter, rules, payloads, event, kept);
        else
            close_call(filter, rules, event, kept);
    }
}

void filter_fini(struct filter *filter)
{
    vec_fini(&filter->frames);
    vec_fini(&filter->opening_values);
}

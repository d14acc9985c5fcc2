#include "record/pipeline/pipeline.h"

static void watch_for_slow_calls(struct thread *thread, const event_vec *events)
{
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        const struct trigger *trigger =
            filter_trigger(&thread->pipeline->code_map.rules, event->function);
        if (event_opens(event->kind))
            VEC_PUSH(&thread->slow_from_ns,
                     trigger->has_snapshot ? event->run_ns + trigger->snapshot_ns : UINT64_MAX);
        else if (thread->slow_from_ns.items[--thread->slow_from_ns.count] < event->run_ns &&
                 event->kind <= EVENT_UNWIND)
            thread->pipeline->wants_snapshot = true;
    }
}

static void keep(struct thread *thread, const event_vec *events)
{
    struct pipeline *pipeline = thread->pipeline;
    const struct filter_rules *rules = &pipeline->code_map.rules;
    if (!thread->sums && thread->encoder.writer &&
        pipeline->writer.size_bytes >= pipeline->sums_from_bytes)
        thread->sums =
            summary_add_thread(&pipeline->summary, &thread->encoder, rules->counter_count);
    if (thread->sums)
        summary_take(&pipeline->summary, thread->sums, events, rules->first_state);
    else
        encoder_add(&thread->encoder, events->items, events->count);
}

void conveyor_pass_on(struct thread *thread)
{
    struct pipeline *pipeline = thread->pipeline;
    struct code_map *code_map = &pipeline->code_map;
    event_vec *events = &thread->stack.events;
    bool holds_values = pipeline->fetch_lists.extent.size_bytes &&
                        (thread->has_toggle_filter || code_map->rules.active);
    for (size_t i = 0; holds_values && i < events->count; i++)
        payloads_follow(&thread->payloads, &events->items[i]);
    if (thread->has_toggle_filter) {
        toggle_filter_apply(&thread->toggle_filter, &pipeline->toggles, &code_map->rules, events,
                            &pipeline->passed);
        events = &pipeline->passed;
    }
    if (code_map->rules.triggers.any.has_snapshot)
        watch_for_slow_calls(thread, events);
    if (code_map->rules.active) {
        filter_apply(&thread->filter, &code_map->rules, &thread->payloads, events, &pipeline->kept);
        events = &pipeline->kept;
    }
    if (events->count)
        thread_register(thread);
    if (pipeline->throttle.limit_ns)
        throttle_observe(&pipeline->throttle, &thread->stopwatches, events, code_map);
    code_map_renumber(code_map, events);
    keep(thread, events);
    thread->stack.events.count = 0;
    if (holds_values)
        payloads_recycle(&thread->payloads);
    else
        payloads_clear(&thread->payloads);
}

void conveyor_fit_toggle_filter(struct thread *thread)
{
    if (thread->has_toggle_filter || !thread->pipeline->allows_toggles)
        return;
    conveyor_pass_on(thread);
    const struct stack *stack = &thread->stack;
    VEC_RESIZE(&thread->payloads.open, stack->frames.count);
    for (size_t i = 0; i < stack->frames.count; i++)
        VEC_PUSH(&thread->toggle_filter.open, {.function = stack->frames.items[i].function,
                                               .kind = EVENT_ENTER,
                                               .payload = thread->payloads.open.items[i].handle});
    thread->toggle_filter.previous = (struct event){stack->time_ns, .run_ns = stack->run_ns};
    thread->has_toggle_filter = true;
}

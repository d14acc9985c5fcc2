#include "record/pipeline/pipeline.h"

static void watch_for_slow_calls(struct task *task, const event_vec *events)
{
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        const struct trigger *trigger =
            filter_trigger(&task->pipeline->catalog.rules, event->function);
        if (event_opens(event->kind))
            VEC_PUSH(&task->slow_from_ns,
                     trigger->has_snapshot ? event->run_ns + trigger->snapshot_ns : UINT64_MAX);
        else if (task->slow_from_ns.items[--task->slow_from_ns.count] < event->run_ns &&
                 event->kind <= EVENT_UNWIND)
            task->pipeline->wants_snapshot = true;
    }
}

static void keep(struct task *task, const event_vec *events)
{
    struct pipeline *pipeline = task->pipeline;
    const struct filter_rules *rules = &pipeline->catalog.rules;
    if (!task->sums && task->encoder.writer &&
        pipeline->writer.size_bytes >= pipeline->sums_from_bytes)
        task->sums = summary_add_thread(&pipeline->summary, &task->encoder, rules->counter_count);
    if (task->sums)
        summary_take(&pipeline->summary, task->sums, events, rules->first_state);
    else
        encoder_add(&task->encoder, events->items, events->count);
}

void conveyor_pass_on(struct task *task)
{
    struct pipeline *pipeline = task->pipeline;
    struct catalog *catalog = &pipeline->catalog;
    event_vec *events = &task->stack.events;
    bool holds_values =
        pipeline->probes.extent.size_bytes && (task->has_shutter || catalog->rules.active);
    for (size_t i = 0; holds_values && i < events->count; i++)
        blobs_follow(&task->blobs, &events->items[i]);
    if (task->has_shutter) {
        shutter_apply(&task->shutter, &pipeline->turns, &catalog->rules, events, &pipeline->passed);
        events = &pipeline->passed;
    }
    if (catalog->rules.triggers.any.has_snapshot)
        watch_for_slow_calls(task, events);
    if (catalog->rules.active) {
        filter_apply(&task->filter, &catalog->rules, &task->blobs, events, &pipeline->kept);
        events = &pipeline->kept;
    }
    if (events->count)
        task_enrol(task);
    if (pipeline->brevity.limit_ns)
        brevity_watch(&pipeline->brevity, &task->stopwatches, events, catalog);
    catalog_renumber(catalog, events);
    keep(task, events);
    task->stack.events.count = 0;
    if (holds_values)
        blobs_recycle(&task->blobs);
    else
        blobs_clear(&task->blobs);
}

void conveyor_fit_shutter(struct task *task)
{
    if (task->has_shutter || !task->pipeline->may_turn)
        return;
    conveyor_pass_on(task);
    const struct stack *stack = &task->stack;
    VEC_RESIZE(&task->blobs.open, stack->frames.count);
    for (size_t i = 0; i < stack->frames.count; i++)
        VEC_PUSH(&task->shutter.open, {.function = stack->frames.items[i].function,
                                       .kind = EVENT_ENTER,
                                       .stack = task->blobs.open.items[i].handle});
    task->shutter.previous = (struct event){stack->time_ns, .run_ns = stack->run_ns};
    task->has_shutter = true;
}

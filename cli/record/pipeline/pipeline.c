#include "record/pipeline/pipeline.h"

void pipeline_init(struct thread_pipeline *pipeline, struct thread_decoder *decoder,
                   struct pipeline_context context)
{
    *pipeline = (struct thread_pipeline){.decoder = decoder, .control = context.control};
    sink_init(&pipeline->sink, context.store, decoder->info, &decoder->payloads);
}

void pipeline_trim(struct thread_pipeline *pipeline)
{
    vec_fini(&pipeline->passed);
    vec_fini(&pipeline->kept);
}

void pipeline_fini(struct thread_pipeline *pipeline)
{
    vec_fini(&pipeline->toggle_filter.open);
    vec_fini(&pipeline->slow_from_ns);
    filter_fini(&pipeline->filter);
    pipeline_trim(pipeline);
    vec_fini(&pipeline->stopwatches.open);
    sink_fini(&pipeline->sink);
}

void pipeline_prepare(struct thread_pipeline *pipeline)
{
    if (pipeline->has_toggle_filter || !pipeline->control->uses_toggles)
        return;
    pipeline_run(pipeline);
    const struct stack *stack = &pipeline->decoder->stack;
    struct payloads *payloads = &pipeline->decoder->payloads;
    VEC_RESIZE(&payloads->open, stack->frames.count);
    for (size_t i = 0; i < stack->frames.count; i++)
        VEC_PUSH(&pipeline->toggle_filter.open, {.function = stack->frames.items[i].function,
                                                 .kind = EVENT_ENTER,
                                                 .payload = payloads->open.items[i].handle});
    pipeline->toggle_filter.previous = event_at(stack->time_ns, stack->run_ns, 0, 0);
    pipeline->has_toggle_filter = true;
}

static void watch_for_slow_calls(struct thread_pipeline *pipeline, const struct filter_rules *rules,
                                 const event_vec *events)
{
    count_vec *slow_from_ns = &pipeline->slow_from_ns;
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        const struct trigger *trigger = filter_trigger(rules, event->function);
        if (event_opens(event->kind))
            VEC_PUSH(slow_from_ns,
                     trigger->has_snapshot ? event->run_ns + trigger->snapshot_ns : UINT64_MAX);
        else if (slow_from_ns->items[--slow_from_ns->count] < event->run_ns &&
                 event->kind <= EVENT_UNWIND)
            pipeline->control->wants_snapshot = true;
    }
}

static void apply_toggles(struct thread_pipeline *pipeline, const struct filter_rules *rules,
                          const event_vec *events)
{
    struct toggles *toggles = &pipeline->control->toggles;
    pipeline->passed.count = 0;
    VEC_EACH(event, events) {
        if (event->kind == EVENT_ENTER)
            toggles_add(toggles, filter_trigger(rules, event->function)->toggle, event->time_ns);
        toggle_filter_take(&pipeline->toggle_filter, toggles, event, &pipeline->passed);
    }
}

void pipeline_run(struct thread_pipeline *pipeline)
{
    struct drain_context *context = pipeline->decoder->context;
    struct control_state *control = pipeline->control;
    struct code_map *code_map = &context->code->map;
    const struct filter_rules *rules = &code_map->rules;
    struct payloads *payloads = &pipeline->decoder->payloads;
    event_vec *events = &pipeline->decoder->stack.events;

    bool holds_values = (context->config->has_values || context->joiner) &&
                        (pipeline->has_toggle_filter || rules->active);
    for (size_t i = 0; holds_values && i < events->count; i++)
        payloads_follow(payloads, &events->items[i]);
    if (pipeline->has_toggle_filter) {
        apply_toggles(pipeline, rules, events);
        events = &pipeline->passed;
    }
    if (rules->triggers.any.has_snapshot)
        watch_for_slow_calls(pipeline, rules, events);
    if (rules->active) {
        filter_apply(&pipeline->filter, rules, payloads, events, &pipeline->kept);
        events = &pipeline->kept;
    }
    if (control->throttle.limit_ns) {
        LOCKED(code_map->writer);
        throttle_observe(&control->throttle, &pipeline->stopwatches, events, code_map);
    }
    code_map_renumber(code_map, events);
    sink_add(&pipeline->sink, events);

    pipeline->decoder->stack.events.count = 0;
    if (holds_values)
        payloads_recycle(payloads);
    else
        payloads_clear(payloads);
}

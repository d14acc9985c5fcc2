#include "record/sample/sampled.h"

void sampled_init(struct sampled_thread *thread, struct registry *registry,
                  struct thread_info *info)
{
    *thread = (struct sampled_thread){0};
    encoder_init(&thread->encoder, registry->writer, registry_thread_id(registry, info), NULL);
}

static void close_down_to(struct sampled_thread *thread, size_t depth)
{
    for (; thread->open.count > depth; thread->open.count--)
        VEC_PUSH(&thread->events, event_at(thread->time_ns, thread->run_ns, EVENT_RETURN, 0));
}

static void pass_on(struct sampled_thread *thread)
{
    encoder_add(&thread->encoder, thread->events.items, thread->events.count);
    thread->events.count = 0;
}

void sampled_add(struct sampled_thread *thread, struct code_map *code_map, const id_vec *functions,
                 struct sample_weight weight)
{
    const uint32_t *outermost = &VEC_LAST(functions);
    size_t kept = 0;
    while (kept < MIN(thread->open.count, functions->count - 1) &&
           thread->open.items[kept] == *(outermost - kept))
        kept++;
    close_down_to(thread, kept);
    thread->time_ns = MAX(thread->time_ns, weight.end_ns - weight.ns);
    for (size_t depth = kept; depth < functions->count; depth++) {
        VEC_PUSH(&thread->open, *(outermost - depth));
        VEC_PUSH(&thread->events,
                 event_at(thread->time_ns, thread->run_ns, EVENT_RESUME, *(outermost - depth)));
        VEC_LAST(&thread->events).stack_id = 1; // Unlike a forked child's copy of a call.
    }
    thread->time_ns += weight.ns;
    thread->run_ns += weight.ns;
    if (weight.wait)
        VEC_PUSH(&thread->events,
                 event_mark(thread->time_ns, thread->run_ns, weight.wait, weight.ns));
    if (weight.count)
        VEC_PUSH(&thread->events, event_mark(thread->time_ns, thread->run_ns, EVENT_COUNTER,
                                             thread->value += weight.count));
    close_down_to(thread, functions->count - 1);
    code_map_renumber(code_map, &thread->events);
    pass_on(thread);
}

void sampled_finish(struct sampled_thread *thread)
{
    close_down_to(thread, 0);
    pass_on(thread);
    encoder_flush(&thread->encoder);
    encoder_fini(&thread->encoder);
    vec_fini(&thread->open);
    vec_fini(&thread->events);
}

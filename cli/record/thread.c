#include "record/thread.h"

#include "record/decode/waits.h"

struct thread *thread_new(struct pipeline_context context, struct process_state *state,
                          uint32_t process, uint32_t tid)
{
    struct thread *thread = NEW(struct thread);
    thread->info = (struct thread_info){.process = process, .tid = tid};
    thread_decoder_init(&thread->decoder, context.drain, state, &thread->info);
    pipeline_init(&thread->pipeline, &thread->decoder, context);
    return thread;
}

void thread_collect_waits(struct thread *thread, bool is_idle)
{
    struct switches *switches = &thread->decoder.switches;
    if (is_idle && waits_are_many(&thread->decoder)) {
        pipeline_prepare(&thread->pipeline);
        waits_take(&thread->decoder, VEC_LAST(&switches->waits).start_ns, UINT64_MAX);
        pipeline_run(&thread->pipeline);
    }
    waits_collect(&thread->decoder);
}

size_t thread_take(struct thread *thread, const struct raw_event *raw_events,
                   const volatile uint64_t *readings, size_t count, bool in_order)
{
    pipeline_prepare(&thread->pipeline);
    size_t taken = thread_decoder_take(&thread->decoder, raw_events, readings, count, in_order);
    pipeline_run(&thread->pipeline); // First, as these events may have toggles of their own.
    if (taken && raw_kind(raw_events[taken - 1]) == RAW_TOGGLE) {
        struct control_state *control = thread->pipeline.control;
        uint64_t toggle = raw_events[taken - 1].body;
        if (toggle == TOGGLE_SNAPSHOT)
            control->wants_snapshot = true;
        if (control->uses_toggles && toggle <= TOGGLE_FINISH)
            toggles_add(&control->toggles, toggle, thread->decoder.stack.time_ns);
    }
    return taken;
}

void thread_restate(struct thread *thread, bool opens)
{
    pipeline_prepare(&thread->pipeline);
    thread_decoder_restate(&thread->decoder, opens);
    pipeline_run(&thread->pipeline);
}

// A filter holds back the time of the waits that it has left out, until it next keeps an event.
void thread_tell_off_cpu(struct thread *thread)
{
    const struct drain_context *context = thread->decoder.context;
    if (!thread->decoder.switches.ring.page)
        return;
    struct off_cpu_record pending = waits_pending(&thread->decoder, drain_context_now(context));
    const struct filter_rules *rules = &context->code->map.rules;
    const struct filter *filter = &thread->pipeline.filter;
    for (size_t i = 0; rules->active && i < COUNT_OF(pending.waited_ns); i++) {
        size_t counter = rules->first_state + 1 + i;
        pending.waited_ns[i] += filter->counter_values[counter] - filter->told[counter];
    }
    sink_tell_off_cpu(&thread->pipeline.sink, pending);
}

void thread_flush(struct thread *thread, bool with_arc_counts)
{
    struct drain_context *context = thread->decoder.context;
    pipeline_run(&thread->pipeline); // Another thread may have taken a coroutine from this one.
    encoder_flush(&thread->pipeline.sink.encoder);
    vec_fini(&thread->decoder.stack.events);
    pipeline_trim(&thread->pipeline);
    if (with_arc_counts)
        context->garbled_count += !arc_counts_write(&thread->decoder.arc_counts, context->code,
                                                    context->config->mode & MODE_SAMPLED);
}

void thread_finish(struct thread *thread, uint64_t end_ns)
{
    pipeline_prepare(&thread->pipeline);
    thread_decoder_finish(&thread->decoder, end_ns);
    thread_flush(thread, true);
    pipeline_fini(&thread->pipeline);
    thread_decoder_fini(&thread->decoder);
    free(thread);
}

#include "record/store/store.h"

void sink_init(struct sink *sink, struct store *store, struct thread_info *thread,
               const struct payloads *payloads)
{
    *sink = (struct sink){.store = store, .thread = thread, .encoder.payloads = payloads};
}

// Nothing that is traced can wait for the first thread's setting up.
static void count_pauses(struct sink *sink, const event_vec *events)
{
    if (sink->encoder.info.thread == 1 && !sink->encoder.started && !sink->tree)
        sink->paused_ns = events->items->time_ns - events->items->run_ns;
    uint64_t paused_ns = MAX(VEC_LAST(events).time_ns - VEC_LAST(events).run_ns, sink->paused_ns);
    sink->store->all_paused_ns += paused_ns - sink->paused_ns;
    sink->paused_ns = paused_ns;
}

void sink_add(struct sink *sink, const event_vec *events)
{
    struct store *store = sink->store;
    struct encoder *encoder = &sink->encoder;
    if (!events->count && !encoder->writer)
        return;
    if (!encoder->writer)
        encoder_init(encoder, &store->writer, registry_thread_id(&store->registry, sink->thread),
                     encoder->payloads);
    if (events->count)
        count_pauses(sink, events);
    if (!sink->tree && store->writer.size_bytes >= store->summary_from_bytes)
        sink->tree = summary_add_thread(&store->summary, encoder);
    if (sink->tree)
        summary_take(&store->summary, sink->tree, events);
    else
        encoder_add(encoder, events->items, events->count);
}

void sink_fini(struct sink *sink)
{
    encoder_flush(&sink->encoder);
    encoder_fini(&sink->encoder);
    if (sink->tree)
        summary_end_thread(&sink->store->summary, sink->tree, &sink->store->registry);
}

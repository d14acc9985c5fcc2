#include "record/store/store.h"

void sink_init(struct sink *sink, struct store *store, struct thread_info *thread,
               const struct payloads *payloads)
{
    *sink = (struct sink){.store = store, .thread = thread, .encoder.payloads = payloads};
}

void sink_add(struct sink *sink, const event_vec *events)
{
    struct store *store = sink->store;
    struct encoder *encoder = &sink->encoder;
    if (!events->count && !encoder->writer)
        return;
    if (sink_is_encoding(sink)) {
        encoder_add(encoder, events->items, events->count);
        return;
    }
    LOCKED(&store->writer);
    if (!encoder->writer)
        encoder_init(encoder, &store->writer, registry_thread_id(&store->registry, sink->thread),
                     encoder->payloads);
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

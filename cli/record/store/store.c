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

// Whether a reader would come to the same from the two.
static bool says_the_same(const struct off_cpu_record *a, const struct off_cpu_record *b)
{
    return memcmp(a->waited_ns, b->waited_ns, sizeof a->waited_ns) == 0 && a->state == b->state &&
           (!a->state || a->time_ns == b->time_ns);
}

void sink_tell_off_cpu(struct sink *sink, struct off_cpu_record off_cpu)
{
    struct store *store = sink->store;
    if (sink->tree && sink->tree->open.count > 1)
        sink->tree->off_cpu = off_cpu;
    if (!sink->encoder.stack.count)
        return;
    off_cpu.after_ns = sink->encoder.info.end_ns;
    if (sink->off_cpu.after_ns != off_cpu.after_ns)
        sink->off_cpu = (struct off_cpu_record){0};
    if (store->writer.chunk_buffer) {
        VEC_PUSH(&store->off_cpu, {sink->thread->id, off_cpu});
    } else if (!says_the_same(&sink->off_cpu, &off_cpu)) {
        writer_record(&store->writer, RECORD_OFF_CPU, sink->thread->id, &off_cpu);
        sink->off_cpu = off_cpu;
    }
}

void sink_fini(struct sink *sink)
{
    encoder_flush(&sink->encoder);
    encoder_fini(&sink->encoder);
    if (sink->tree)
        summary_end_thread(&sink->store->summary, sink->tree, &sink->store->registry);
}

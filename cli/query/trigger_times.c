#include "query/trigger_times.h"

#include "trace/decoder.h"

struct hit {
    uint64_t time_ns;
    uint64_t order : 56; // Under a coarse clock, times do not tell it.
    uint64_t toggle : 8;
};

typedef VEC(struct hit) hit_vec;

COMPARATOR(by_time, struct hit)
{
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

static void read_thread(struct trace *trace, const struct filter_rules *rules, uint32_t thread,
                        hit_vec *hits)
{
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(decoder_fini) struct decoder decoder = {0};
    AUTO(vec_fini) event_vec events = {0};
    decoder_init(&decoder, trace,
                 (struct chunk_range){thread, .end = trace->threads.items[thread].chunks.count},
                 &unpacker);
    VEC_RESERVE(&events, 1);
    for (; decoder_read(&decoder, &events); payloads_clear(&decoder.payloads))
        VEC_EACH(event, &events)
            if (event->kind == EVENT_ENTER && filter_trigger(rules, event->function)->toggle)
                VEC_PUSH(hits, {event->time_ns, .order = hits->count,
                                .toggle = filter_trigger(rules, event->function)->toggle});
}

void trigger_times_find(struct trace *trace, const struct filter_rules *rules,
                        struct toggles *toggles)
{
    AUTO(vec_fini) hit_vec hits = {0};
    for (size_t id = 0; rules->triggers.any.toggle && id < trace->threads.count; id++)
        read_thread(trace, rules, id, &hits);
    VEC_SORT(&hits, by_time, NULL);
    VEC_EACH(hit, &hits)
        toggles_add(toggles, hit->toggle, hit->time_ns);
}

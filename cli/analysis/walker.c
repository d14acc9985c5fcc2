#include "analysis/walker.h"

void walker_init(struct walker *walker, const struct query *query, struct span span,
                 struct unpacker *unpacker)
{
    *walker = (struct walker){
        .query = query,
        .window = {.from_ns = query->from_ns,
                   .to_ns = query->to_ns,
                   .no_outer = query->options->no_outer},
    };
    gauge_init(&walker->gauge, &query->measures);
    decoder_init(&walker->decoder, query->trace, span, unpacker);
    VEC_RESIZE(&walker->calls, 1);
    VEC_RESERVE(&walker->events[0], 1);
    VEC_RESERVE(&walker->events[1], 1);
}

void walker_copy(struct walker *walker, const struct walker *from)
{
    *walker = *from;
    memset(walker->decoder.streams, 0, sizeof walker->decoder.streams);
    memset(walker->events, 0, sizeof walker->events);
    memset(&walker->gauge.rows, 0, sizeof walker->gauge.rows);
    VEC_RESERVE(&walker->events[0], 1);
    VEC_RESERVE(&walker->events[1], 1);
    VEC_UNSHARE(&walker->window.open);
    VEC_UNSHARE(&walker->filter.frames);
    VEC_UNSHARE(&walker->filter.opening_readings);
    VEC_UNSHARE(&walker->gauge.frames);
    VEC_UNSHARE(&walker->calls);
}

void walker_fini(struct walker *walker)
{
    decoder_fini(&walker->decoder);
    window_fini(&walker->window);
    gauge_fini(&walker->gauge);
    filter_fini(&walker->filter);
    vec_fini(&walker->events[0]);
    vec_fini(&walker->events[1]);
    vec_fini(&walker->calls);
}

const event_vec *walker_read(struct walker *walker)
{
    const struct query *query = walker->query;
    int at = 0;
    if (walker->window.phase == WINDOW_AFTER ||
        !decoder_read(&walker->decoder, &walker->events[at]))
        return NULL;
    if (query->from_ns > 0 || query->to_ns < UINT64_MAX) {
        window_apply(&walker->window, &walker->events[at], &walker->events[!at]);
        at = !at;
    }
    if (query->rules.active) {
        filter_apply(&walker->filter, &query->rules, &walker->events[at], &walker->events[!at]);
        at = !at;
    }
    if (walker->gauge.width)
        gauge_take_marks(&walker->gauge, &walker->events[at]);
    if (walker->events[at].count && !*query->found)
        *query->found = true;
    VEC_RESERVE(&walker->calls, walker->events[at].count);
    return &walker->events[at];
}

#include "query/walker.h"

#include "query/by_arg.h"
#include "trace/value_format.h"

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
    blobs_unshare(&walker->decoder.blobs);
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

// It comes before the filters, which may leave the callers out.
static void note_callers(struct blobs *blobs, struct event *event)
{
    enum { MOST_CALLERS = 64 };
    if (!event->stack)
        event->stack = blobs_add(blobs);
    for (size_t i = 1; event->stack && i <= MIN(blobs->open.count, MOST_CALLERS); i++)
        VEC_PUSH(&blobs_at(blobs, event->stack)->callers,
                 blobs->open.items[blobs->open.count - i].function);
}

static void follow_values(struct blobs *blobs, const struct filter_rules *rules, event_vec *events)
{
    VEC_EACH(event, events) {
        if (event->kind == EVENT_ENTER && filter_trigger(rules, event->function)->has_backtrace)
            note_callers(blobs, event);
        blobs_follow(blobs, event);
    }
}

const event_vec *walker_read(struct walker *walker)
{
    const struct query *query = walker->query;
    struct blobs *blobs = &walker->decoder.blobs;
    int at = 0;
    blobs_recycle(blobs);
    if (walker->window.phase == WINDOW_AFTER ||
        !decoder_read(&walker->decoder, &walker->events[at]))
        return NULL;
    if (query_has_values(query))
        follow_values(blobs, &query->rules, &walker->events[at]);
    if (query_has_range(query)) {
        window_apply(&walker->window, &walker->events[at], &walker->events[!at]);
        at = !at;
    }
    if (query->rules.active) {
        filter_apply(&walker->filter, &query->rules, blobs, &walker->events[at],
                     &walker->events[!at]);
        at = !at;
    }
    if (query->split)
        split_apply(query->split, blobs, &walker->events[at]);
    if (walker->gauge.width)
        gauge_take_marks(&walker->gauge, &walker->events[at]);
    if (walker->events[at].count && !*query->found)
        *query->found = true;
    VEC_RESERVE(&walker->calls, walker->events[at].count);
    return &walker->events[at];
}

static const struct blob *blob_of(const struct walker *walker, enum event_kind kind, uint32_t stack)
{
    return stack && event_may_have_values(kind) ? blobs_at(&walker->decoder.blobs, stack) : NULL;
}

static char *spell(const struct query *query, uint32_t function, bool of_result,
                   const struct blob *blob)
{
    if (!blob || query->options->no_values)
        return NULL;
    return spell_values(query->trace, query->names, function, of_result, &blob->bytes);
}

char *walker_arguments(const struct walker *walker, const struct call *call)
{
    return spell(walker->query, call->function, false, blob_of(walker, call->opened, call->stack));
}

char *walker_result(const struct walker *walker, const struct call *call, const struct event *event)
{
    return spell(walker->query, call->function, true, blob_of(walker, event->kind, event->stack));
}

const id_vec *walker_callers(const struct walker *walker, const struct call *call)
{
    const struct blob *blob = blob_of(walker, call->opened, call->stack);
    return blob && blob->callers.count ? &blob->callers : NULL;
}

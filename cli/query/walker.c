// Every view must get the same calls from the same options, so one chain makes them, in batches:
//
//     decoder -> forks -> payloads, backtraces -> toggles -> time_range -> filter -> by_arg
//             -> counter_deltas
//
// A stage that is not needed costs one test a batch. Each keeps the events nested, so the inline
// functions check nothing: walker_read() reserves a call for every event of the batch. A caller
// that leaves an event out, or opens a mark, puts the stack of calls out of step.
#include "query/walker.h"

#include "query/waits.h"
#include "trace/value_format.h"

void walker_init(struct walker *walker, const struct query *query, struct chunk_range range,
                 struct unpacker *unpacker)
{
    *walker = (struct walker){.query = query,
                              .copies = forks_copies_in(&query->forks, query->trace, range)};
    time_range_init(&walker->clip, query->from_ns, query->to_ns, query->options->no_outer);
    counter_deltas_init(&walker->deltas, &query->metrics);
    for (size_t i = 0; i < COUNT_OF(walker->deltas.hides_waits); i++)
        walker->deltas.hides_waits[i] = query->options->hides_waits[i] || query->options->no_events;
    decoder_init(&walker->decoder, query->trace, range, unpacker);
    VEC_RESIZE(&walker->calls, 1);
    VEC_RESERVE(&walker->events[0], 1);
    VEC_RESERVE(&walker->events[1], 1);
}

// The copy reaches its owner only once it shares nothing, as an allocation may fail before then.
void walker_copy(struct walker *walker, const struct walker *from)
{
    struct walker copy = *from;
    memset(copy.decoder.streams, 0, sizeof copy.decoder.streams);
    memset(copy.events, 0, sizeof copy.events);
    memset(&copy.deltas.rows, 0, sizeof copy.deltas.rows);
    VEC_RESERVE(&copy.events[0], 1);
    VEC_RESERVE(&copy.events[1], 1);
    payloads_unshare(&copy.decoder.payloads);
    VEC_UNSHARE(&copy.toggle_filter.open);
    VEC_UNSHARE(&copy.clip.open);
    VEC_UNSHARE(&copy.filter.frames);
    VEC_UNSHARE(&copy.filter.opening_values);
    VEC_UNSHARE(&copy.deltas.frames);
    VEC_UNSHARE(&copy.calls);
    *walker = copy;
}

void walker_fini(struct walker *walker)
{
    decoder_fini(&walker->decoder);
    vec_fini(&walker->toggle_filter.open);
    time_range_fini(&walker->clip);
    counter_deltas_fini(&walker->deltas);
    filter_fini(&walker->filter);
    vec_fini(&walker->events[0]);
    vec_fini(&walker->events[1]);
    vec_fini(&walker->calls);
}

// It comes before the filters, which may leave the callers out.
static void note_callers(struct payloads *payloads, struct event *event)
{
    enum { MOST_CALLERS = 64 };
    if (!event->payload)
        event->payload = payloads_add(payloads);
    for (size_t i = 1; event->payload && i <= MIN(payloads->open.count, MOST_CALLERS); i++)
        VEC_PUSH(&payloads_at(payloads, event->payload)->callers,
                 payloads->open.items[payloads->open.count - i].function);
}

static void follow_values(struct walker *walker, event_vec *events)
{
    const struct query *query = walker->query;
    struct payloads *payloads = &walker->decoder.payloads;
    VEC_EACH(event, events) {
        if (event->kind == EVENT_ENTER &&
            filter_trigger(&query->rules, event->function)->has_backtrace)
            note_callers(payloads, event);
        outcomes_attach(&query->outcomes, walker->decoder.range.thread, &walker->outcome_count,
                        payloads, event);
        payloads_follow(payloads, event);
    }
}

static bool read_source(struct walker *walker, event_vec *events)
{
    struct chunk_range *range = &walker->decoder.range;
    if (!range->is_of_heap)
        return decoder_read(&walker->decoder, events);
    if (range->first == range->end)
        return false;
    range->first++;
    vec_fini(events);
    VEC_COPY(events, &walker->query->heap_paths.of_threads.items[range->thread]);
    return true;
}

const event_vec *walker_read(struct walker *walker)
{
    const struct query *query = walker->query;
    struct payloads *payloads = &walker->decoder.payloads;
    int at = 0;
    payloads_recycle(payloads);
    if (walker->clip.phase == RANGE_AFTER || !read_source(walker, &walker->events[at]))
        return NULL;
    if (walker->copies.count)
        forks_rename(&query->forks, &walker->copies, &walker->events[at]);
    if (query_has_values(query))
        follow_values(walker, &walker->events[at]);
    if (query->toggles.times_ns.count) {
        walker->events[!at].count = 0;
        VEC_EACH(event, &walker->events[at])
            toggle_filter_take(&walker->toggle_filter, &query->toggles, event,
                               &walker->events[!at]);
        at = !at;
    }
    if (query_has_range(query) && !walker->decoder.range.is_of_heap) {
        time_range_apply(&walker->clip, &walker->events[at], &walker->events[!at]);
        at = !at;
    }
    if (query->rules.active) {
        filter_apply(&walker->filter, &query->rules, payloads, &walker->events[at],
                     &walker->events[!at]);
        at = !at;
    }
    if (query->by_arg.functions.count)
        by_arg_apply(&query->by_arg, payloads, &walker->events[at]);
    if (query->trace->counter_count) // Marks must go even if no view has a use for their counters.
        counter_deltas_take_marks(&walker->deltas, &walker->events[at]);
    if (walker->events[at].count && !*query->found)
        *query->found = true;
    VEC_RESERVE(&walker->calls, walker->events[at].count);
    return &walker->events[at];
}

static bool is_followed(const struct walker *walker, uint32_t function)
{
    return walker->query->functions.items[function].is_followed &&
           !walker->decoder.range.is_summary;
}

static uint64_t object_in(const struct walker *walker, uint32_t payload)
{
    struct cursor cursor =
        payload ? cursor_over(&payloads_at(&walker->decoder.payloads, payload)->bytes)
                : (struct cursor){0};
    return cursor_varint(&cursor);
}

static char *describe_values(const struct walker *walker, uint32_t function, bool of_result,
                             uint32_t payload)
{
    const struct query *query = walker->query;
    if (!payload || query->options->no_values)
        return NULL;
    if (is_followed(walker, function) && !of_result)
        return waits_object_name(query, object_in(walker, payload));
    if (is_followed(walker, function)) {
        struct wait_result result =
            waits_read_result(query, &payloads_at(&walker->decoder.payloads, payload)->bytes);
        return waits_describe_value(&result);
    }
    return format_values(parameters_of(&query->parameters, function), of_result,
                         &payloads_at(&walker->decoder.payloads, payload)->bytes, query->names,
                         query->functions.count);
}

char *walker_arguments(const struct walker *walker, const struct call *call)
{
    return describe_values(walker, call->function, false, call->payload);
}

char *walker_result(const struct walker *walker, const struct call *call, const struct event *event)
{
    return describe_values(walker, call->function, true, event_values(event));
}

const id_vec *walker_callers(const struct walker *walker, const struct call *call)
{
    const struct payload *payload =
        call->payload ? payloads_at(&walker->decoder.payloads, call->payload) : NULL;
    return payload && payload->callers.count ? &payload->callers : NULL;
}

struct cause walker_cause(const struct walker *walker, const struct call *call,
                          const struct event *event)
{
    if (!event_values(event) || !is_followed(walker, call->function))
        return (struct cause){0};
    struct wait_result result = waits_read_result(
        walker->query, &payloads_at(&walker->decoder.payloads, event->payload)->bytes);
    return (struct cause){
        .text = waits_describe_cause(walker->query, object_in(walker, call->payload), &result),
        .thread = result.waker,
        .time_ns = MIN(result.wake_ns, event->time_ns)};
}

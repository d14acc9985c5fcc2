#include "query/outcomes.h"

// The first outcomes are the same for every function.
enum { NO_RESULT, OTHER_FAILING, OTHER_PASSING, FIRST_OWN };

struct search {
    struct outcomes *outcomes;
    const struct filter_rules *rules;
    const struct by_arg *by_arg;
    struct map by_key;
    VEC(struct open_call {
        size_t index; // Among the thread's, or SIZE_MAX.
        uint32_t function;
    }) open;
};

static void search_fini(struct search *search)
{
    map_fini(&search->by_key);
    vec_fini(&search->open);
}

static uint16_t outcome_of(struct search *search, uint32_t function, const byte_vec *bytes)
{
    bool passes = filter_conditions_hold(search->rules, function, true, bytes);
    uint64_t key = by_arg_side_key(search->by_arg, function, true, bytes, passes);
    uint32_t id = map_get(&search->by_key, key);
    if (id)
        return id;
    if (search->outcomes->all.count == FIRST_OWN + BY_ARG_VALUE_LIMIT) {
        search->outcomes->has_others |= by_arg_has_side(search->by_arg, function, true);
        return OTHER_FAILING + passes;
    }
    map_put(&search->by_key, key, id = search->outcomes->all.count);
    struct outcome *outcome = VEC_ADD(&search->outcomes->all);
    outcome->passes = passes;
    VEC_COPY(&outcome->bytes, bytes);
    return id;
}

static void take(struct search *search, const struct payloads *payloads, const struct event *event,
                 outcome_id_vec *ids)
{
    if (event_opens(event->kind)) {
        bool is_wanted =
            event->kind == EVENT_ENTER && search->outcomes->are_wanted.items[event->function];
        VEC_PUSH(&search->open, {is_wanted ? ids->count : SIZE_MAX, event->function});
        if (is_wanted)
            VEC_PUSH(ids, NO_RESULT);
        return;
    }
    if (!search->open.count)
        return;
    struct open_call call = search->open.items[--search->open.count];
    if (call.index != SIZE_MAX && event_values(event))
        ids->items[call.index] =
            outcome_of(search, call.function, &payloads_at(payloads, event->payload)->bytes);
}

static void read_thread(struct search *search, struct trace *trace, struct chunk_range range)
{
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(decoder_fini) struct decoder decoder = {0};
    AUTO(vec_fini) event_vec events = {0};
    range.end = trace->threads.items[range.thread].chunks.count; // A call may end after -r.
    decoder_init(&decoder, trace, range, &unpacker);
    VEC_RESERVE(&events, 1);
    for (; decoder_read(&decoder, &events); payloads_clear(&decoder.payloads))
        VEC_EACH(event, &events)
            if (!event_is_mark(event->kind))
                take(search, &decoder.payloads, event,
                     &search->outcomes->of_threads.items[range.thread]);
}

void outcomes_find(struct outcomes *outcomes, struct trace *trace, const chunk_range_vec *ranges,
                   const struct filter_rules *rules, const struct by_arg *by_arg)
{
    AUTO(vec_fini) byte_vec are_wanted = {0};
    for (size_t id = 0; id < trace->functions.count; id++)
        VEC_PUSH(&are_wanted, by_arg_has_side(by_arg, id, true) ||
                                  (parameters_of(rules->parameters, id)->count &&
                                   !filter_conditions_hold(rules, id, true, NULL)));
    if (!are_wanted.count || !memchr(are_wanted.items, true, are_wanted.count))
        return;
    VEC_COPY(&outcomes->are_wanted, &are_wanted);
    VEC_RESIZE(&outcomes->of_threads, trace->threads.count);
    VEC_RESIZE(&outcomes->all, FIRST_OWN);
    outcomes->all.items[OTHER_FAILING] = (struct outcome){.is_other = true};
    outcomes->all.items[OTHER_PASSING] = (struct outcome){.passes = true, .is_other = true};
    AUTO(search_fini)
    struct search search = {.outcomes = outcomes, .rules = rules, .by_arg = by_arg};
    VEC_EACH(range, ranges)
        read_thread(&search, trace, *range);
}

void outcomes_fini(struct outcomes *outcomes)
{
    VEC_EACH(outcome, &outcomes->all)
        vec_fini(&outcome->bytes);
    VEC_EACH(ids, &outcomes->of_threads)
        vec_fini(ids);
    vec_fini(&outcomes->are_wanted);
    vec_fini(&outcomes->all);
    vec_fini(&outcomes->of_threads);
}

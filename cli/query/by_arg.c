#include "query/by_arg.h"

#include <xxhash.h>

uint64_t by_arg_key(const struct by_arg *by_arg, const struct payloads *payloads,
                    const struct event *event)
{
    if (!event_values(event) || !event_opens(event->kind) ||
        event->function >= by_arg->functions.count)
        return 0;
    uint64_t key = 0;
    VEC_EACH(index, &by_arg->functions.items[event->function].parameters) {
        const parameter_vec *all = parameters_of(by_arg->parameters, event->function);
        struct datum datum =
            datum_of(all, &all->items[*index], &payloads_at(payloads, event->payload)->bytes);
        uint64_t words[] = {key,          event->function,
                            datum.form,   datum.number,
                            datum.is_cut, datum.text ? XXH3_64bits(datum.text, datum.number) : 0};
        key = XXH3_64bits(words, sizeof words);
    }
    return key;
}

void by_arg_apply(const struct by_arg *by_arg, const struct payloads *payloads, event_vec *events)
{
    VEC_EACH(event, events) {
        uint64_t key = by_arg_key(by_arg, payloads, event);
        if (!key)
            continue;
        uint32_t found = map_get(&by_arg->by_key, key);
        found = found ? found : by_arg->functions.items[event->function].rest;
        event->function = found ? found : event->function;
    }
}

void by_arg_fini(struct by_arg *by_arg)
{
    VEC_EACH(function, &by_arg->functions)
        vec_fini(&function->parameters);
    vec_fini(&by_arg->functions);
    map_fini(&by_arg->by_key);
}

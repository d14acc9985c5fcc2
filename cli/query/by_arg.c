#include "query/by_arg.h"

#include <xxhash.h>

static const id_vec *chosen_of(const struct by_arg *by_arg, uint32_t function)
{
    static const id_vec none;
    return function < by_arg->functions.count ? &by_arg->functions.items[function].parameters
                                              : &none;
}

bool by_arg_has_side(const struct by_arg *by_arg, uint32_t function, bool of_result)
{
    VEC_EACH(index, chosen_of(by_arg, function))
        if (!parameters_of(by_arg->parameters, function)->items[*index].is_result != of_result)
            return true;
    return false;
}

uint64_t by_arg_side_key(const struct by_arg *by_arg, uint32_t function, bool of_result,
                         const byte_vec *bytes, uint64_t seed)
{
    uint64_t key = XXH3_64bits_withSeed(&function, sizeof function, seed);
    VEC_EACH(index, chosen_of(by_arg, function)) {
        const parameter_vec *all = parameters_of(by_arg->parameters, function);
        if (!all->items[*index].is_result == of_result)
            continue;
        struct datum datum = datum_of(all, &all->items[*index], bytes);
        // A global is at another address in each process.
        uint64_t words[] = {
            key, datum.form, datum.name_bytes ? 0 : datum.number, datum.is_cut,
            datum.text ? XXH3_64bits(datum.text, datum.name_bytes ? datum.name_bytes : datum.number)
                       : 0};
        key = XXH3_64bits(words, sizeof words);
    }
    return key;
}

uint64_t by_arg_key(const struct by_arg *by_arg, const struct payloads *payloads,
                    const struct event *event)
{
    if (!event_values(event) || !event_opens(event->kind) ||
        !chosen_of(by_arg, event->function)->count)
        return 0;
    const struct payload *payload = payloads_at(payloads, event->payload);
    uint64_t key = by_arg_side_key(by_arg, event->function, false, &payload->bytes, 0);
    return payload->outcome
               ? by_arg_side_key(by_arg, event->function, true, &payload->outcome->bytes,
                                 key + (payload->outcome->is_other &&
                                        by_arg_has_side(by_arg, event->function, true)))
               : key;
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

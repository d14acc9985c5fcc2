// Lets --where and --by-arg go by a call's result. They choose a call as it begins, so each thread
// is first read once to find how the calls of those functions end. That keeps two bytes a call.
#pragma once

#include "filter/rules.h"
#include "query/by_arg.h"
#include "trace/decoder.h"

typedef VEC(uint16_t) outcome_id_vec;

// A zeroed one has none.
struct outcomes {
    byte_vec are_wanted; // By function.
    VEC(struct outcome) all;
    bool has_others;                // Some call is past the limit.
    VEC(outcome_id_vec) of_threads; // In the order in which the calls begin.
};

// `ranges` has those that will be walked, each from its start.
void outcomes_find(struct outcomes *outcomes, struct trace *trace, const chunk_range_vec *ranges,
                   const struct filter_rules *rules, const struct by_arg *by_arg);
void outcomes_fini(struct outcomes *outcomes);

// Gives the payload of an event its outcome. `taken` counts those of the thread.
static inline void outcomes_attach(const struct outcomes *outcomes, uint32_t thread, size_t *taken,
                                   struct payloads *payloads, struct event *event)
{
    if (event->kind != EVENT_ENTER || event->function >= outcomes->are_wanted.count ||
        !outcomes->are_wanted.items[event->function] || thread >= outcomes->of_threads.count ||
        *taken == outcomes->of_threads.items[thread].count)
        return;
    uint16_t id = outcomes->of_threads.items[thread].items[(*taken)++];
    if (event->payload || (event->payload = payloads_add(payloads)))
        payloads_at(payloads, event->payload)->outcome = &outcomes->all.items[id];
}

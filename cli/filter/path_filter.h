// The filters, for a wait that is known by its call path. They have no values to go by.
#pragma once

#include "filter/rules.h"

struct path_verdict {
    uint64_t min_time_ns;
    uint32_t scope;
    bool is_included; // It is inside a match of -F, or there is no such option.
    bool is_wanted;   // Likewise for -C.
    bool is_shown;    // Its last function is.
};

static inline struct path_verdict path_verdict_of_root(const struct filter_rules *rules)
{
    return (struct path_verdict){.min_time_ns = rules->min_time_ns,
                                 .scope = rules->scope.root,
                                 .is_included = rules->scope.root,
                                 .is_wanted = !rules->has_goals};
}

static inline struct path_verdict path_verdict_step(const struct filter_rules *rules,
                                                    struct path_verdict it, uint32_t function)
{
    const struct trigger *trigger = filter_trigger(rules, function);
    unsigned action = rules->actions.items[function];
    it.is_included |= action & ACTION_INCLUDE;
    it.is_wanted |= action & ACTION_GOAL;
    it.min_time_ns = trigger->has_time ? trigger->min_time_ns : it.min_time_ns;
    it.is_shown = scope_enter(&rules->scope, action, &it.scope);
    return it;
}

// To hide a function, or to limit the depth, only hands its waits to a caller.
static inline bool path_verdict_keeps(const struct path_verdict *it, uint64_t wait_ns)
{
    return it->scope != SCOPE_EXCLUDED && it->is_included && it->is_wanted &&
           wait_ns >= it->min_time_ns;
}

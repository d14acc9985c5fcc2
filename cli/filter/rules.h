// The filter options, worked out for each function. Recording and reading share them.
#pragma once

#include "filter/triggers.h"

struct filter_rules {
    struct scope_rules scope;
    uint64_t min_time_ns;
    uint64_t min_size_bytes; // Only if a trigger changes it; else it is in the actions.
    size_t counter_count;    // The owner sets these three.
    size_t first_state; // COUNTER_RUNNING's counter, or `counter_count` if there are no states.
    const parameter_table *parameters;
    bool has_goals;
    bool looks_at_entry; // Whether any call can be left out as soon as it is entered.
    bool active;         // Whether anything can be left out.
    char *text;          // The options that leave calls out, as they would be typed; or "".
    struct selector *selector;
    struct triggers triggers;
    byte_vec actions;                      // By function.
    VEC(struct trigger) function_triggers; // Likewise; empty if there are no triggers.
    count_vec sizes_bytes; // Likewise, if any has a size. UINT64_MAX for what is not code.
};

// They start with function 0. Borrows the options' patterns.
struct error *filter_rules_init(struct filter_rules *rules, const struct filter_options *options);
void filter_rules_fini(struct filter_rules *rules);

// For the next function id. Its `file` matters only with -L.
void filter_rules_add(struct filter_rules *rules, const struct function_record *function,
                      const char *module_path);

// Appends a sentence for each pattern that has matched nothing so far.
void filter_rules_warnings(const struct filter_rules *rules, string_vec *sentences);

static inline const struct trigger *filter_trigger(const struct filter_rules *rules,
                                                   uint32_t function)
{
    static const struct trigger none;
    return function < rules->function_triggers.count ? &rules->function_triggers.items[function]
                                                     : &none;
}

// Whether a call passes those tests of --where that are about one side, whose values `bytes` has.
bool filter_conditions_hold(const struct filter_rules *rules, uint32_t function, bool of_result,
                            const byte_vec *bytes);

// Whether a call's fate can depend on what happens after it is entered.
static inline bool filter_looks_ahead(const struct filter_rules *rules)
{
    return rules->min_time_ns || rules->has_goals || rules->triggers.any.has_time;
}

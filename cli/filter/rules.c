#include "filter/rules.h"

#include <inttypes.h>

#include "filter/pattern.h"

static char *describe(const struct filter_options *options, const struct triggers *triggers)
{
    AUTO(strings_fini) string_vec parts = {0};
    filter_options_describe_patterns(options, &parts);
    VEC_EACH(word, &triggers->words)
        VEC_PUSH(&parts, string_copy(*word));
    if (parts.count && options->match == MATCH_GLOB)
        VEC_PUSH(&parts, message_format("{glob}"));
    if (options->max_depth)
        VEC_PUSH(&parts, message_format("{max_depth} %" PRIu64, options->max_depth));
    if (options->min_time_ns)
        VEC_PUSH(&parts, message_format("{min_time} %" PRIu64 "ns", options->min_time_ns));
    if (options->min_size_bytes)
        VEC_PUSH(&parts, message_format("{min_size} %" PRIu64, options->min_size_bytes));
    if (options->no_libcall)
        VEC_PUSH(&parts, message_format("{no_libcall}"));
    if (options->no_std)
        VEC_PUSH(&parts, message_format("{no_std}"));
    return strings_join(&parts, " ");
}

struct error *filter_rules_init(struct filter_rules *rules, const struct filter_options *given)
{
    static const struct filter_options no_filters;
    const struct filter_options *options = given->are_applied ? &no_filters : given;
    *rules = (struct filter_rules){.min_time_ns = options->min_time_ns,
                                   .has_goals = options->goals.count > 0};
    TRY(triggers_init(&rules->triggers, given));
    struct filter_options by_function = *options;
    if (rules->triggers.any.has_size) {
        rules->min_size_bytes = options->min_size_bytes;
        by_function.min_size_bytes = 0;
        VEC_PUSH(&rules->sizes_bytes, UINT64_MAX);
    }
    TRY(selector_new(&by_function, &rules->selector));
    rules->text = given->are_applied ? string_copy("") : describe(given, &rules->triggers);
    const struct trigger *any = &rules->triggers.any;
    uint32_t depth =
        options->max_depth ? MIN(options->max_depth, SCOPE_UNLIMITED) : SCOPE_UNLIMITED;
    bool includes = options->include.count || any->action & ACTION_INCLUDE;
    rules->scope = (struct scope_rules){.root = includes ? 0 : depth, .max_depth = depth};
    rules->looks_at_entry = includes || options->exclude.count || options->hide.count ||
                            options->locations.count || options->max_depth ||
                            options->min_size_bytes || options->no_libcall || options->no_std ||
                            options->no_events || any->has_size || any->depth ||
                            any->action & (ACTION_EXCLUDE | ACTION_HIDE);
    rules->active = rules->looks_at_entry || filter_looks_ahead(rules);
    VEC_RESIZE(&rules->actions, 1);
    VEC_RESIZE(&rules->function_triggers, rules->triggers.rules.count > 0);
    return NULL;
}

void filter_rules_fini(struct filter_rules *rules)
{
    free(rules->text);
    selector_drop(&rules->selector);
    triggers_fini(&rules->triggers);
    vec_fini(&rules->actions);
    vec_fini(&rules->sizes_bytes);
    vec_fini(&rules->function_triggers);
}

void filter_rules_add(struct filter_rules *rules, const struct function_record *function,
                      const char *module_path)
{
    struct trigger trigger = triggers_for(&rules->triggers, function, module_path);
    if (rules->function_triggers.count)
        VEC_PUSH(&rules->function_triggers, trigger);
    if (rules->sizes_bytes.count)
        VEC_PUSH(&rules->sizes_bytes,
                 function->kind == FUNCTION_CODE ? function->size_bytes : UINT64_MAX);
    VEC_PUSH(&rules->actions,
             trigger.action | selector_action(rules->selector, function, module_path));
}

void filter_rules_warnings(const struct filter_rules *rules, string_vec *sentences)
{
    selector_warnings(rules->selector, sentences);
    VEC_EACH(rule, &rules->triggers.rules)
        selector_warnings(rule->selector, sentences);
}

bool filter_conditions_hold(const struct filter_rules *rules, uint32_t function, bool of_result,
                            const byte_vec *bytes)
{
    for (uint64_t left = filter_trigger(rules, function)->conditions; left; left &= left - 1)
        if (!condition_holds(&rules->triggers.conditions.items[__builtin_ctzll(left)],
                             parameters_of(rules->parameters, function), of_result, bytes))
            return false;
    return true;
}

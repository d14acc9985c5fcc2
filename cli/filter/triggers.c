#include "filter/triggers.h"

#include "base/text.h"

struct error *toggle_parse(const char *text, uint8_t *toggle)
{
    int index = TOGGLE_NONE;
    if (strcmp(text, "traceon") == 0 || strcmp(text, "traceoff") == 0)
        index = strcmp(text, "traceon") == 0 ? TOGGLE_ON : TOGGLE_OFF;
    else
        TRY(parse_choice(text, (const char *const[]){"", "trace_on", "trace_off", "finish", NULL},
                         &index));
    *toggle = index;
    return NULL;
}

static struct error *parse_action(const char *text, struct trigger *trigger)
{
    enum {
        DEPTH,
        TIME,
        SIZE,
        COLOR,
        BACKTRACE,
        TRACE,
        FILTER,
        NOTRACE,
        HIDE,
        ENTRY_ONLY,
        FIRST_TOGGLE
    };
    static const char *const names[] = {"depth",    "time",      "size",    "color", "backtrace",
                                        "trace",    "filter",    "notrace", "hide",  "entry_only",
                                        "trace_on", "trace_off", "finish",  NULL};
    static const char *const colors[] = {"",        "red",  "green", "yellow", "blue",
                                         "magenta", "cyan", "gray",  "bold",   NULL};
    static const uint8_t actions[] = {[FILTER] = ACTION_INCLUDE,
                                      [NOTRACE] = ACTION_EXCLUDE,
                                      [HIDE] = ACTION_HIDE,
                                      [ENTRY_ONLY] = ACTION_ENTRY_ONLY};
    AUTO(error_drop) struct error *is_no_toggle = toggle_parse(text, &trigger->toggle);
    if (!is_no_toggle)
        return NULL;
    const char *rest = text + text_prefix_size(text, (const char *const[]){"snapshot", NULL});
    if (rest != text && (!*rest || *rest == '>')) {
        trigger->has_snapshot = true;
        return *rest ? parse_duration(rest + 1, &trigger->snapshot_ns) : NULL;
    }
    const char *equals = strchrnul(text, '=');
    AUTO_FREE char *name = string_slice(text, equals - text);
    int index = 0;
    TRY(parse_choice(name, names, &index));
    if (!*equals == (index <= COLOR))
        return error_new("%s %s", name, *equals ? "takes no value" : "needs a value, after '='");
    if (index == DEPTH) {
        uint64_t depth = 0;
        TRY(parse_positive(equals + 1, &depth));
        trigger->depth = MIN(depth, SCOPE_UNLIMITED);
    }
    trigger->action |= actions[index];
    trigger->has_backtrace |= index == BACKTRACE;
    trigger->has_time |= index == TIME;
    trigger->has_size |= index == SIZE;
    trigger->is_traced |= index == TRACE;
    if (index == SIZE)
        return parse_count(equals + 1, &trigger->min_size_bytes);
    if (index == TIME)
        return parse_duration(equals + 1, &trigger->min_time_ns);
    return index == COLOR ? parse_choice(equals + 1, colors, &trigger->color) : NULL;
}

static void merge(struct trigger *into, const struct trigger *from)
{
    into->conditions |= from->conditions;
    into->action |= from->action;
    into->has_backtrace |= from->has_backtrace;
    into->has_snapshot |= from->has_snapshot;
    into->snapshot_ns = from->has_snapshot ? from->snapshot_ns : into->snapshot_ns;
    into->has_time |= from->has_time;
    into->min_time_ns = from->has_time ? from->min_time_ns : into->min_time_ns;
    into->has_size |= from->has_size;
    into->min_size_bytes = from->has_size ? from->min_size_bytes : into->min_size_bytes;
    into->is_traced |= from->is_traced;
    into->depth = from->depth ? from->depth : into->depth;
    into->toggle = from->toggle ? from->toggle : into->toggle;
    into->color = from->color ? from->color : into->color;
}

// Takes over the pattern.
static struct error *add_rule(struct triggers *triggers, const struct filter_options *options,
                              char *pattern, struct trigger trigger)
{
    if (options->are_applied)
        trigger = (struct trigger){.has_backtrace = trigger.has_backtrace, .color = trigger.color};
    merge(&triggers->any, &trigger);
    VEC_PUSH(&triggers->rules, {.pattern = pattern, .selector = NULL, .trigger = trigger});
    TRY(selector_new_for(options, &pattern, 1, &VEC_LAST(&triggers->rules).selector));
    if (trigger.conditions)
        selector_match_clones(VEC_LAST(&triggers->rules).selector);
    return NULL;
}

static struct error *add_trigger(struct triggers *triggers, const struct filter_options *options,
                                 const char *text)
{
    const char *at = strrchr(text, '@');
    AUTO(strings_fini) string_vec actions = strings_split(at ? at + 1 : "", ", ");
    if (!actions.count || at == text)
        return error_new("write it as FUNC@ACTION, such as main@depth=2");
    struct trigger trigger = {0};
    VEC_EACH(action, &actions)
        TRY(parse_action(*action, &trigger));
    return add_rule(triggers, options, string_slice(text, at - text), trigger);
}

static struct error *add_condition(struct triggers *triggers, const struct filter_options *options,
                                   const char *text)
{
    size_t index = triggers->conditions.count;
    if (index == CONDITION_LIMIT)
        return error_new("there may be only %d conditions", CONDITION_LIMIT);
    struct condition *condition = VEC_AT(&triggers->conditions, index);
    TRY(condition_init(condition, text));
    return add_rule(triggers, options, string_copy(condition->function),
                    (struct trigger){1ULL << index, .action = ACTION_INCLUDE});
}

static bool trigger_filters(const struct trigger *trigger)
{
    return trigger->depth || trigger->has_time || trigger->has_size || trigger->is_traced ||
           trigger->action & ~ACTION_ENTRY_ONLY;
}

struct error *triggers_init(struct triggers *triggers, const struct filter_options *options)
{
    *triggers = (struct triggers){0};
    VEC_EACH(list, &options->triggers) {
        AUTO(strings_fini) string_vec texts = strings_split(*list, ";");
        size_t first = triggers->rules.count;
        VEC_EACH(text, &texts)
            TRY(error_within(add_trigger(triggers, options, *text), "{triggers} '%.80s'", *text));
        bool filters = false;
        for (size_t i = first; i < triggers->rules.count; i++)
            filters |= trigger_filters(&triggers->rules.items[i].trigger);
        if (filters)
            setting_describe("{triggers}", *list, &triggers->words);
    }
    VEC_EACH(text, &options->conditions) {
        TRY(error_within(add_condition(triggers, options, *text), "{conditions} '%.80s'", *text));
        setting_describe("{conditions}", *text, &triggers->words);
    }
    return NULL;
}

void triggers_fini(struct triggers *triggers)
{
    VEC_EACH(rule, &triggers->rules) {
        selector_drop(&rule->selector);
        free(rule->pattern);
    }
    VEC_EACH(condition, &triggers->conditions)
        condition_fini(condition);
    vec_fini(&triggers->rules);
    vec_fini(&triggers->conditions);
    strings_fini(&triggers->words);
}

struct trigger triggers_for(const struct triggers *triggers, const struct function_record *function,
                            const char *module_path)
{
    struct trigger trigger = {0};
    VEC_EACH(rule, &triggers->rules)
        if (selector_action(rule->selector, function, module_path))
            merge(&trigger, &rule->trigger);
    return trigger;
}

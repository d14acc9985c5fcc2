#include "query/by_arg.h"

#include <xxhash.h>

#include "base/map.h"
#include "base/text.h"
#include "query/parallel.h"
#include "trace/value_format.h"

struct by_arg_function {
    id_vec parameters; // Indexes among its own.
    uint32_t value_count;
    uint32_t rest; // The function for values past the limit, or 0.
};

struct variant {
    uint32_t function;
    char *suffix;
};

struct by_arg {
    const struct trace *trace;
    VEC(struct by_arg_function) functions; // Those that were recorded.
    struct map by_key;                     // To a function.
};

void by_arg_free(struct by_arg *by_arg)
{
    VEC_EACH(function, &by_arg->functions)
        vec_fini(&function->parameters);
    vec_fini(&by_arg->functions);
    map_fini(&by_arg->by_key);
    free(by_arg);
}

static struct datum argument(const struct by_arg *by_arg, const struct payloads *payloads,
                             const struct event *event, uint32_t index)
{
    const parameter_vec *all = &by_arg->trace->parameters.items[event->function];
    return datum_of(all, &all->items[index], &payloads_at(payloads, event_values(event))->bytes);
}

// A hash of the function and its values. 0 if the call is not to be split.
static uint64_t key_of(const struct by_arg *by_arg, const struct payloads *payloads,
                       const struct event *event)
{
    if (!event_values(event) || !event_opens(event->kind) ||
        event->function >= by_arg->functions.count)
        return 0;
    uint64_t key = 0;
    VEC_EACH(index, &by_arg->functions.items[event->function].parameters) {
        struct datum datum = argument(by_arg, payloads, event, *index);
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
        uint64_t key = key_of(by_arg, payloads, event);
        if (!key)
            continue;
        uint32_t found = map_get(&by_arg->by_key, key);
        found = found ? found : by_arg->functions.items[event->function].rest;
        event->function = found ? found : event->function;
    }
}

struct survey {
    struct query *query;
    struct by_arg *by_arg;
    VEC(struct variant) variants;
};

static char *describe(const struct survey *survey, const struct payloads *payloads,
                      const struct event *event)
{
    const struct by_arg *by_arg = survey->by_arg;
    AUTO(strings_fini) string_vec parts = {0};
    VEC_EACH(index, &by_arg->functions.items[event->function].parameters) {
        const struct parameter_record *it =
            &by_arg->trace->parameters.items[event->function].items[*index];
        AUTO(free_pointer) char *name = text_printable(*it->name ? it->name : it->alias);
        AUTO(free_pointer)
        char *value = format_datum(it, argument(by_arg, payloads, event, *index),
                                   survey->query->names, by_arg->functions.count);
        VEC_PUSH(&parts, string_format("%s=%s", name, value));
    }
    return strings_join(&parts, ", ");
}

static void survey_thread(void *context, size_t worker, struct walker *walker)
{
    (void)worker;
    struct survey *survey = context;
    struct by_arg *by_arg = survey->by_arg;
    WALK_EACH(event, walker) {
        uint64_t key = key_of(by_arg, &walker->decoder.payloads, event);
        struct by_arg_function *function = &by_arg->functions.items[key ? event->function : 0];
        if (!key || function->rest || map_get(&by_arg->by_key, key))
            continue;
        uint32_t id = by_arg->functions.count + survey->variants.count;
        if (function->value_count++ < BY_ARG_VALUE_LIMIT) {
            map_put(&by_arg->by_key, key, id);
            VEC_PUSH(&survey->variants,
                     {event->function, describe(survey, &walker->decoder.payloads, event)});
            continue;
        }
        function->rest = id;
        VEC_PUSH(&survey->variants, {event->function, string_copy("other values")});
        query_warn(survey->query, "{by_arg} tells apart only the first %s values of %s",
                   text_count(BY_ARG_VALUE_LIMIT).text,
                   survey->query->names[event->function].label);
    }
}

static struct error *choose(struct by_arg *by_arg, const struct query *query, const char *text)
{
    const char *at = strrchr(text, '@');
    if (!at || at == text || !at[1])
        return error_new("write it as FUNC@arg1, or with the argument's name");
    AUTO(free_pointer) char *pattern = string_slice(text, at - text);
    AUTO(free_pointer) bool *chosen = NULL;
    TRY(query_find(query, pattern, &chosen));
    AUTO(strings_fini) string_vec names = strings_split(at + 1, ",");
    VEC_EACH(name, &names) {
        TRY(query_require_argument(query, chosen, pattern, *name));
        for (size_t id = 0; id < by_arg->functions.count; id++) {
            const parameter_vec *all = parameters_of(&query->trace->parameters, id);
            if (chosen[id] && parameters_find(all, *name))
                VEC_PUSH(&by_arg->functions.items[id].parameters,
                         parameters_find(all, *name) - all->items);
        }
    }
    return NULL;
}

struct error *by_arg_new(struct query *query, const string_vec *texts)
{
    struct by_arg *by_arg = NEW(struct by_arg);
    by_arg->trace = query->trace;
    VEC_RESIZE(&by_arg->functions, query->trace->functions.count);
    struct error *error = NULL;
    for (size_t i = 0; i < texts->count && !error; i++)
        error = error_within(choose(by_arg, query, texts->items[i]), "{by_arg} '%.80s'",
                             texts->items[i]);
    struct survey survey = {query, .by_arg = by_arg};
    if (!error)
        parallel_walk(query, WALK_IN_TURN, survey_thread, &survey);
    query->by_arg = by_arg;
    query->names = resized(query->names, by_arg->functions.count + survey.variants.count,
                           sizeof *query->names);
    query->untimed_calls = resized(
        query->untimed_calls, by_arg->functions.count + survey.variants.count, sizeof(uint64_t));
    VEC_EACH(variant, &survey.variants) {
        uint32_t id = trace_copy_function(query->trace, variant->function);
        query->names[id] = name_variant(&query->names[variant->function], variant->suffix);
        query->untimed_calls[id] = 0;
        VEC_PUSH(&query->rules.actions, 0);
        free(variant->suffix);
    }
    vec_fini(&survey.variants);
    return error;
}

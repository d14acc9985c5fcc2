#include "query/by_arg.h"

#include <xxhash.h>

#include "base/map.h"
#include "base/text.h"
#include "query/parallel.h"
#include "trace/value_format.h"

struct split_function {
    id_vec parameters; // Indexes among its own.
    uint32_t value_count;
    uint32_t rest; // The function for values past the limit, or 0.
};

struct variant {
    uint32_t function;
    char *suffix;
};

struct split {
    const struct trace *trace;
    VEC(struct split_function) functions; // Those that were recorded.
    struct map by_key;                    // To a function.
};

void split_free(struct split *split)
{
    VEC_EACH(function, &split->functions)
        vec_fini(&function->parameters);
    vec_fini(&split->functions);
    map_fini(&split->by_key);
    free(split);
}

static struct datum argument(const struct split *split, const struct blobs *blobs,
                             const struct event *event, uint32_t index)
{
    const parameter_vec *all = &split->trace->parameters.items[event->function];
    return datum_of(all, &all->items[index], &blobs_at(blobs, event_values(event))->bytes);
}

// A hash of the function and its values. 0 if the call is not to be split.
static uint64_t key_of(const struct split *split, const struct blobs *blobs,
                       const struct event *event)
{
    if (!event_values(event) || !event_opens(event->kind) ||
        event->function >= split->functions.count)
        return 0;
    uint64_t key = 0;
    VEC_EACH(index, &split->functions.items[event->function].parameters) {
        struct datum datum = argument(split, blobs, event, *index);
        uint64_t words[] = {key,          event->function,
                            datum.form,   datum.number,
                            datum.is_cut, datum.text ? XXH3_64bits(datum.text, datum.number) : 0};
        key = XXH3_64bits(words, sizeof words);
    }
    return key;
}

void split_apply(const struct split *split, const struct blobs *blobs, event_vec *events)
{
    VEC_EACH(event, events) {
        uint64_t key = key_of(split, blobs, event);
        if (!key)
            continue;
        uint32_t found = map_get(&split->by_key, key);
        found = found ? found : split->functions.items[event->function].rest;
        event->function = found ? found : event->function;
    }
}

struct survey {
    struct query *query;
    struct split *split;
    VEC(struct variant) variants;
};

static char *describe(const struct survey *survey, const struct blobs *blobs,
                      const struct event *event)
{
    const struct split *split = survey->split;
    AUTO(strings_fini) string_vec parts = {0};
    VEC_EACH(index, &split->functions.items[event->function].parameters) {
        const struct parameter_record *it =
            &split->trace->parameters.items[event->function].items[*index];
        AUTO(free_pointer) char *name = text_printable(*it->name ? it->name : it->alias);
        AUTO(free_pointer)
        char *value = spell_datum(it, argument(split, blobs, event, *index), survey->query->names,
                                  split->functions.count);
        VEC_PUSH(&parts, string_format("%s=%s", name, value));
    }
    return strings_join(&parts, ", ");
}

static void survey_thread(void *context, size_t worker, struct walker *walker)
{
    (void)worker;
    struct survey *survey = context;
    struct split *split = survey->split;
    WALK_EACH(event, walker) {
        uint64_t key = key_of(split, &walker->decoder.blobs, event);
        struct split_function *function = &split->functions.items[key ? event->function : 0];
        if (!key || function->rest || map_get(&split->by_key, key))
            continue;
        uint32_t id = split->functions.count + survey->variants.count;
        if (function->value_count++ < SPLIT_VALUE_LIMIT) {
            map_put(&split->by_key, key, id);
            VEC_PUSH(&survey->variants,
                     {event->function, describe(survey, &walker->decoder.blobs, event)});
            continue;
        }
        function->rest = id;
        VEC_PUSH(&survey->variants, {event->function, string_copy("other values")});
        query_warn(survey->query, "--by-arg tells apart only the first %s values of %s",
                   text_count(SPLIT_VALUE_LIMIT).text, survey->query->names[event->function].label);
    }
}

static struct error *choose(struct split *split, const struct query *query, const char *text)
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
        for (size_t id = 0; id < split->functions.count; id++) {
            const parameter_vec *all = parameters_of(&query->trace->parameters, id);
            if (chosen[id] && parameters_find(all, *name))
                VEC_PUSH(&split->functions.items[id].parameters,
                         parameters_find(all, *name) - all->items);
        }
    }
    return NULL;
}

struct error *split_new(struct query *query, const string_vec *texts)
{
    struct split *split = NEW(struct split);
    split->trace = query->trace;
    VEC_RESIZE(&split->functions, query->trace->functions.count);
    struct error *error = NULL;
    for (size_t i = 0; i < texts->count && !error; i++)
        error = error_within(choose(split, query, texts->items[i]), "--by-arg '%.80s'",
                             texts->items[i]);
    struct survey survey = {query, .split = split};
    if (!error)
        parallel_walk(query, WALK_IN_TURN, survey_thread, &survey);
    query->split = split;
    query->names =
        resized(query->names, split->functions.count + survey.variants.count, sizeof *query->names);
    query->untimed_calls = resized(
        query->untimed_calls, split->functions.count + survey.variants.count, sizeof(uint64_t));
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

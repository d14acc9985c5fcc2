#include "analysis/open.h"

#include "analysis/counted_arcs.h"
#include "base/text.h"
#include "query/parallel.h"
#include "trace/value_format.h"

// The functions that `by_arg` adds, in the order of their ids.
struct survey {
    struct query *query;
    id_vec originals;
    string_vec suffixes;
};

static char *describe(const struct query *query, uint32_t function, const struct payload *payload)
{
    const parameter_vec *all = parameters_of(&query->parameters, function);
    AUTO(strings_fini) string_vec parts = {0};
    VEC_EACH(index, &query->by_arg.functions.items[function].parameters) {
        const struct parameter_record *it = &all->items[*index];
        AUTO_FREE char *name = text_printable(*it->name ? it->name : it->alias);
        const byte_vec *bytes = !it->is_result     ? &payload->bytes
                                : payload->outcome ? &payload->outcome->bytes
                                                   : &(byte_vec){0};
        AUTO_FREE char *value =
            it->is_result && payload->outcome && payload->outcome->is_other
                ? string_copy("others")
                : format_datum(it, datum_of(all, it, bytes), query->names, query->functions.count);
        strings_add(&parts, "%s=%s", name, value);
    }
    return strings_join(&parts, ", ");
}

// The walker gives each value that is known its new function, which then has no key.
static void survey_thread(void *context, UNUSED size_t worker, struct walker *walker)
{
    struct survey *survey = context;
    struct query *query = survey->query;
    struct by_arg *by_arg = &query->by_arg;
    const struct payloads *payloads = &walker->decoder.payloads;
    WALK_EACH(event, walker) {
        uint64_t key = by_arg_key(by_arg, payloads, event);
        struct by_arg_function *function = &by_arg->functions.items[key ? event->function : 0];
        if (!key || function->rest || map_get(&by_arg->by_key, key))
            continue;
        uint32_t id = query->functions.count + survey->originals.count;
        VEC_PUSH(&survey->originals, event->function);
        if (function->value_count++ < BY_ARG_VALUE_LIMIT) {
            map_put(&by_arg->by_key, key, id);
            VEC_PUSH(&survey->suffixes,
                     describe(query, event->function, payloads_at(payloads, event->payload)));
            continue;
        }
        function->rest = id;
        strings_add(&survey->suffixes, "other values");
        query_warn(query, "{by_arg} tells apart only the first %s values of %s",
                   text_count(BY_ARG_VALUE_LIMIT).text, query->names[event->function].label);
    }
}

static struct error *choose(struct by_arg *by_arg, const struct query *query, const char *text)
{
    const char *at = strrchr(text, '@');
    if (!at || at == text || !at[1])
        return error_new("write it as FUNC@arg1, or with the argument's name");
    AUTO_FREE char *pattern = string_slice(text, at - text);
    AUTO_FREE bool *chosen = NULL;
    TRY(query_find(query, pattern, &chosen));
    AUTO(strings_fini) string_vec names = strings_split(at + 1, ",");
    VEC_EACH(name, &names) {
        TRY(query_require_argument(query, chosen, pattern, *name));
        for (size_t id = 0; id < by_arg->functions.count; id++) {
            const parameter_vec *all = parameters_of(&query->parameters, id);
            if (chosen[id] && parameters_find(all, *name))
                VEC_PUSH(&by_arg->functions.items[id].parameters,
                         parameters_find(all, *name) - all->items);
        }
    }
    return NULL;
}

static void survey_fini(struct survey *survey)
{
    vec_fini(&survey->originals);
    strings_fini(&survey->suffixes);
}

static struct error *choose_all(struct query *query)
{
    query->by_arg.parameters = &query->parameters;
    VEC_RESIZE(&query->by_arg.functions, query->functions.count);
    VEC_EACH(text, &query->options->by_arg)
        TRY(error_within(choose(&query->by_arg, query, *text), "{by_arg} '%.80s'", *text));
    return NULL;
}

static void add_functions_by_arg(struct query *query)
{
    AUTO(survey_fini) struct survey survey = {.query = query};
    parallel_walk(query, WALK_IN_TURN, survey_thread, &survey);

    size_t count = query->functions.count + survey.originals.count;
    query->names = resized(query->names, count, sizeof *query->names);
    query->counted_calls = resized(query->counted_calls, count, sizeof *query->counted_calls);
    VEC_RESIZE(&query->rules.actions, count);
    VEC_RESIZE(&query->parameters, count);
    for (size_t i = 0; i < survey.originals.count; i++) {
        uint32_t original = survey.originals.items[i];
        size_t id = query->functions.count;
        query->names[id] = (struct name){0};
        query->counted_calls[id] = 0;
        query->parameters.items[id] = query->parameters.items[original];
        VEC_PUSH(&query->functions, query->functions.items[original]);
        name_init_variant(&query->names[id], &query->names[original], survey.suffixes.items[i]);
    }
}

struct error *query_open(struct trace *trace, const struct query_options *options,
                         struct query **out)
{
    AUTO(query_drop) struct query *query = NULL;
    if (options->add_names)
        options->add_names(trace);
    TRY(query_new(trace, options, &query));
    if (options->by_arg.count)
        TRY(choose_all(query));
    if (query_goes_by_values(query))
        outcomes_find(&query->outcomes, trace, &query->ranges, &query->rules, &query->by_arg);
    if (query->outcomes.has_others)
        query_warn(query, "{by_arg} tells apart only the first %s results",
                   text_count(BY_ARG_VALUE_LIMIT).text);
    counted_arcs_select(query);
    if (options->by_arg.count)
        add_functions_by_arg(query);
    *out = TAKE(query);
    return NULL;
}

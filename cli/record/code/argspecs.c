#include "record/code/argspecs.h"

#include "record/code/argspec.h"
#include "trace/names.h"

struct function_specs {
    char *pattern;
    struct selector *selector;
    VEC(struct argspec) argspecs;
    bool wants_side[2]; // All the arguments, or the result.
    bool is_implied;    // By --where, so it adds only what is missing.
};

static struct error *add_spec(struct argspecs *argspecs, const struct filter_options *filters,
                              const char *text, bool of_result)
{
    const char *at = strrchr(text, '@');
    struct function_specs *spec = VEC_ADD(&argspecs->items);
    spec->pattern = string_slice(text, at ? (size_t)(at - text) : SIZE_MAX);
    spec->wants_side[of_result] = !at;
    AUTO(strings_fini) string_vec words = strings_split(at ? at + 1 : "", ", ");
    if (at && (at == text || !words.count))
        return error_new("write it as FUNC, or as FUNC@%s", of_result ? "retval/s" : "arg1,arg2/s");
    VEC_EACH(word, &words) {
        struct argspec *argspec = VEC_AT(&spec->argspecs, (size_t)(word - words.items));
        TRY(argspec_parse(argspec, *word));
        if (of_result && !argspec->is_result)
            return error_new("'%s' is an argument; give it to -A", *word);
    }
    TRY(selector_new_for(filters, &spec->pattern, 1, &spec->selector));
    selector_match_clones(spec->selector);
    return NULL;
}

struct error *argspecs_init(struct argspecs *argspecs, const struct value_options *options,
                            const struct filter_options *filters, const struct triggers *triggers)
{
    *argspecs = (struct argspecs){.wants_all = options->automatic};
    for (int of_result = 0; of_result < 2; of_result++) {
        VEC_EACH(list, of_result ? &options->results : &options->arguments) {
            AUTO(strings_fini) string_vec texts = strings_split(*list, ";");
            VEC_EACH(text, &texts)
                TRY(error_within(add_spec(argspecs, filters, *text, of_result), "-%c '%.80s'",
                                 of_result ? 'R' : 'A', *text));
        }
    }
    VEC_EACH(condition, &triggers->conditions) {
        AUTO_FREE char *text = string_format("%s@%s", condition->function, condition->parameter);
        TRY(error_within(add_spec(argspecs, filters, text, false), "--where"));
        VEC_LAST(&argspecs->items).is_implied = true;
    }
    return NULL;
}

void argspecs_fini(struct argspecs *argspecs)
{
    VEC_EACH(spec, &argspecs->items) {
        selector_drop(&spec->selector);
        VEC_EACH(argspec, &spec->argspecs)
            free(argspec->name);
        vec_fini(&spec->argspecs);
        free(spec->pattern);
    }
    vec_fini(&argspecs->items);
}

bool argspecs_cover(const struct argspecs *argspecs, const struct function_record *function,
                    const char *module_path)
{
    bool covers = argspecs->wants_all;
    VEC_EACH(spec, &argspecs->items)
        covers |= selector_action(spec->selector, function, module_path) != 0;
    return covers;
}

struct granting {
    const struct signature *known;
    struct signature *wanted;
    string_vec *refusals;
    const char *name;
};

static void grant(const struct granting *it, const struct function_specs *spec)
{
    VEC_EACH(argspec, &spec->argspecs) {
        if ((spec->is_implied && parameters_find(&it->wanted->parameters, argspec->name)) ||
            argspec_add(argspec, it->known, it->wanted))
            continue;
        VEC_PUSH(
            it->refusals,
            string_format(
                it->known
                    ? "%s has no parameter '%s'"
                    : "%s has no debug information to find '%s' in; build with -g, or write argN",
                it->name, argspec->name));
    }
}

// What is asked for by hand replaces what is automatic, side by side.
void argspecs_apply(const struct argspecs *argspecs, const struct function_record *function,
                    const char *module_path, const struct signature *known,
                    struct signature *wanted, string_vec *refusals)
{
    AUTO_FREE char *name = function_name(function, module_path, DEMANGLE_SIMPLE);
    const struct granting it = {
        .known = known, .wanted = wanted, .refusals = refusals, .name = name};
    bool wants_side[2] = {argspecs->wants_all, argspecs->wants_all};
    VEC_EACH(spec, &argspecs->items) {
        if (spec->is_implied || !selector_action(spec->selector, function, module_path))
            continue;
        grant(&it, spec);
        for (int side = 0; side < 2; side++)
            wants_side[side] |= spec->wants_side[side];
        if (!known && !spec->argspecs.count && strcmp(spec->pattern, name) == 0)
            VEC_PUSH(refusals, string_format("%s has no debug information; build with -g, or say "
                                             "which values, as in -A %s@arg1",
                                             name, name));
    }
    for (int side = 0; known && side < 2; side++)
        if (wants_side[side] && !*signature_separator(wanted, side))
            signature_add_side(wanted, known, side);
    VEC_EACH(spec, &argspecs->items)
        if (spec->is_implied && selector_action(spec->selector, function, module_path))
            grant(&it, spec);
}

void argspecs_warnings(const struct argspecs *argspecs, string_vec *sentences)
{
    VEC_EACH(spec, &argspecs->items)
        if (!spec->is_implied)
            selector_warnings(spec->selector, sentences);
}

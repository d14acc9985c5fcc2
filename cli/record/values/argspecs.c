#include "record/values/argspecs.h"

#include "record/values/argspec.h"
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
        TRY(argspec_parse(argspec, *word, of_result));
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
        if (path_after(condition->parameter + strspn(condition->parameter, "*"), "retval") ||
            strcmp(condition->parameter, "errno") == 0)
            return error_new(
                "--where: while recording, a call is chosen as it begins, before it has a result; "
                "record with -R '%s', and give --where to replay or report",
                condition->function);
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
            argspec_fini(argspec);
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

bool argspecs_name_arguments(const struct argspecs *argspecs,
                             const struct function_record *function, const char *module_path)
{
    VEC_EACH(spec, &argspecs->items) {
        bool has_arguments = spec->wants_side[false];
        VEC_EACH(argspec, &spec->argspecs)
            has_arguments |= !argspec->is_result;
        if (has_arguments && selector_action(spec->selector, function, module_path))
            return true;
    }
    return false;
}

bool argspecs_item_covers(const struct argspecs *argspecs, size_t index,
                          const struct function_record *function, const char *module_path)
{
    return selector_action(argspecs->items.items[index].selector, function, module_path);
}

void argspecs_item_refusals(const struct argspecs *argspecs, size_t index,
                            const struct description *description, string_vec *refusals)
{
    const struct function_specs *spec = &argspecs->items.items[index];
    AUTO_FREE char *name =
        function_name(&description->function, description->module_path, DEMANGLE_SIMPLE);
    VEC_EACH(argspec, &spec->argspecs) {
        AUTO(error_drop)
        struct error *error = argspec_check(argspec, description->known, name, description->advice);
        VEC_PUSH(refusals, error ? TAKE(error->message) : NULL);
    }
    bool is_of_result = spec->wants_side[true];
    if (!spec->argspecs.count)
        VEC_PUSH(refusals, description->known
                               ? NULL
                               : string_format("%s has no debug information; %s, or say which "
                                               "values, as in -%c %s@%s",
                                               name, description->advice, is_of_result ? 'R' : 'A',
                                               name, is_of_result ? "retval" : "arg1"));
}

// A pattern may cover functions of all kinds, and gives each what it has.
static void add_refusals(const struct argspecs *argspecs, const struct function_specs *spec,
                         const struct description *description, string_vec *refusals)
{
    AUTO(strings_fini) string_vec all = {0};
    argspecs_item_refusals(argspecs, spec - argspecs->items.items, description, &all);
    AUTO_FREE char *name =
        function_name(&description->function, description->module_path, DEMANGLE_SIMPLE);
    for (size_t i = 0; i < all.count; i++) {
        bool is_by_name = spec->argspecs.count && !spec->argspecs.items[i].place.kind;
        if (all.items[i] && (is_by_name || strcmp(spec->pattern, name) == 0))
            VEC_PUSH(refusals, TAKE(all.items[i]));
    }
}

typedef VEC(const struct argspec *) choice_vec;

// A value that an earlier option has named keeps its place, and takes the later format.
static void choose(choice_vec *choices, const struct function_specs *spec,
                   const struct signature *known)
{
    size_t earlier = choices->count;
    VEC_EACH(argspec, &spec->argspecs) {
        size_t i = 0;
        while (i < earlier && !argspec_is_same_value(choices->items[i], argspec, known))
            i++;
        if (i == earlier)
            VEC_PUSH(choices, argspec);
        else if (argspec->format || argspec->size_bits)
            choices->items[i] = argspec;
    }
}

// What is asked for by hand replaces what is automatic, side by side.
void argspecs_apply(const struct argspecs *argspecs, const struct description *description,
                    struct signature *wanted, string_vec *refusals)
{
    const struct signature *known = description->known;
    bool wants_side[2] = {argspecs->wants_all, argspecs->wants_all};
    AUTO(vec_fini) choice_vec choices = {0};
    AUTO(vec_fini) choice_vec implied = {0};
    VEC_EACH(spec, &argspecs->items) {
        if (!selector_action(spec->selector, &description->function, description->module_path))
            continue;
        choose(spec->is_implied ? &implied : &choices, spec, known);
        add_refusals(argspecs, spec, description, refusals);
        for (int side = 0; side < 2; side++)
            wants_side[side] |= spec->wants_side[side];
    }
    VEC_EACH(choice, &choices)
        argspec_add(*choice, known, wanted);
    for (int side = 0; known && side < 2; side++)
        if (wants_side[side] && !*signature_separator(wanted, side))
            signature_add_side(wanted, known, side);
    VEC_EACH(choice, &implied) {
        const struct parameter_record *stored =
            parameters_find(&wanted->parameters, (*choice)->name);
        if (!stored || stored->is_result)
            argspec_add(*choice, known, wanted);
    }
}

void argspecs_warnings(const struct argspecs *argspecs, string_vec *sentences)
{
    VEC_EACH(spec, &argspecs->items)
        if (!spec->is_implied)
            selector_warnings(spec->selector, sentences);
}

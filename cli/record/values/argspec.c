#include "record/values/argspec.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/text.h"
#include "base/values.h"
#include "record/values/expression.h"
#include "symbols/convention.h"
#include "symbols/variables.h"

enum { MOST_ARGUMENTS = 100, WORD_BITS = 64 };

static struct error *parse_format(struct argspec *it, const char *text)
{
    if (*text && strchr("diuxcsSpf", *text))
        it->format = *text++;
    it->is_float |= it->format == 'f';
    uint64_t bits = 0;
    bool is_sized = scan_number(text, &bits) &&
                    (bits == 32 || bits == 64 ||
                     (it->is_float ? bits == 80 || bits == 128 : bits == 8 || bits == 16));
    if ((*text || !it->format) && !is_sized)
        return error_new("a format is one of d i u x c s S p, then perhaps 8, 16, 32 or 64; or for "
                         "a float 32, 64, or 80 or 128 for a long double");
    it->size_bits = bits > WORD_BITS ? EXTENDED_BITS : bits;
    return NULL;
}

// The first word above the return address is "stack+1".
static struct error *parse_place(struct argspec *it, const char *text)
{
    uint64_t word = 0;
    size_t size = text_prefix_size(text, (const char *const[]){"stack+", "stack", NULL});
    it->has_own_place = true;
    it->place.kind = size ? PLACE_MEMORY : PLACE_REGISTERS;
    if (size && scan_number(text + size, &word) && word - 1 < MOST_ARGUMENTS)
        it->place.words[0] = (struct fetch){FETCH_STACK, .number = (word - 1) * sizeof(uint64_t)};
    else if (size || !convention_register_named(text, &it->place.words[0]))
        return error_new(
            "'%s' holds no argument; name a register that does, or stack+1 to stack+%d", text,
            MOST_ARGUMENTS);
    return NULL;
}

// Gives it the name, and the place that the name alone tells.
static struct error *parse_name(struct argspec *it, bool at_return)
{
    TRY(expression_check(it->name));
    AUTO_FREE char *root = expression_root(it->name);
    size_t prefix = text_prefix_size(root, (const char *const[]){"arg", "fparg", NULL});
    uint64_t number = 0;
    bool is_numbered = prefix && scan_number(root + prefix, &number);
    if (is_numbered && number - 1 >= MOST_ARGUMENTS)
        return error_new("arguments count from 1 to %d", MOST_ARGUMENTS);
    bool is_retval = strcmp(root, "retval") == 0;
    it->is_result = is_retval || at_return;
    it->is_kept = it->is_result && !is_retval;
    if (strcmp(it->name + (*it->name == '*'), root) != 0)
        return NULL;

    bool is_in_float = is_numbered && *root == 'f';
    bool is_text = it->format == 's' || it->format == 'S';
    it->is_pointed = *it->name == '*' || (it->is_kept && !is_text && !is_in_float);
    it->is_float |= is_in_float;
    is_in_float = it->is_float && !it->is_pointed;
    unsigned size_bits = it->is_pointed ? 0 : it->size_bits;
    if (is_retval)
        it->place = convention_plain_result(is_in_float, size_bits);
    else if (is_numbered)
        it->place = convention_plain(number - 1, is_in_float, size_bits);
    return NULL;
}

struct error *argspec_parse(struct argspec *it, const char *text, bool at_return)
{
    *it = (struct argspec){.name = string_slice(text, strcspn(text, "/%"))};
    const char *rest = text + strlen(it->name);
    if (!*it->name)
        return error_new("'%s' names no value; begin it with arg1, or a name", text);
    it->is_float =
        strncmp(text, "fparg", strlen("fparg")) == 0 && isdigit((uint8_t)text[strlen("fparg")]);
    if (strncmp(rest, "/s:", strlen("/s:")) == 0) {
        it->format = 's';
        it->length = string_slice(rest + strlen("/s:"), strcspn(rest + strlen("/s:"), "%"));
        AUTO(argspec_fini) struct argspec length = {.name = string_copy(it->length)};
        TRY(error_within(parse_name(&length, at_return), "'%s'", text));
        if (length.is_result && !at_return && strcmp(it->name, "retval") != 0)
            return error_new("'%s' needs the result; give it to -R", text);
    } else if (*rest == '/') {
        AUTO_FREE char *format = string_slice(rest + 1, strcspn(rest + 1, "%"));
        TRY(error_within(parse_format(it, format), "'%s'", text));
    }
    TRY(parse_name(it, at_return));
    return strchr(rest, '%') && it->is_result == it->is_kept
               ? parse_place(it, strchr(rest, '%') + 1)
               : NULL;
}

void argspec_fini(struct argspec *it)
{
    free(it->name);
    free(it->length);
}

static enum value_form form_of(const struct argspec *it)
{
    static const char letters[] = "uxcsSp";
    static const uint8_t forms[] = {FORM_UNSIGNED, FORM_HEX,    FORM_CHAR,
                                    FORM_STRING,   FORM_STRING, FORM_ADDRESS};
    if (it->is_float)
        return it->size_bits == 32 ? FORM_FLOAT : FORM_DOUBLE;
    const char *letter = it->format ? strchr(letters, it->format) : NULL;
    return letter ? forms[letter - letters] : FORM_SIGNED;
}

// `recipe` has the fetch of its word, and perhaps a size.
static void add_formatted(const struct argspec *it, struct parameter_record parameter,
                          struct recipe recipe, struct signature *wanted)
{
    parameter.form = form_of(it);
    parameter.before = (char *)signature_separator(wanted, it->is_result);
    parameter.after = NULL;
    recipe.is_guessed = !recipe.size_bits && !it->size_bits && !it->is_float;
    if (it->size_bits || it->is_float || (!recipe.size_bits && it->format && it->format != 'd'))
        recipe.size_bits = it->size_bits ? it->size_bits : WORD_BITS;
    struct fetch *last = recipe_last(&recipe);
    if (last->kind == FETCH_LOAD && (it->size_bits || it->is_float))
        last->size = MIN((recipe.shift_bits + recipe.size_bits + 7U) / 8, sizeof(uint64_t));
    if (parameter.form == FORM_STRING)
        recipe_add_text(&recipe, it->format == 's' ? TEXT_C_STRING : TEXT_OBJECT);
    signature_add(wanted, parameter, recipe);
}

static bool matches(const struct argspec *it, const struct parameter_record *parameter)
{
    return parameter->is_result == it->is_result && !it->is_kept &&
           (path_after(parameter->name, it->name) || path_after(parameter->alias, it->name));
}

// Adds the values of `known` that it names, or with `takes_all`, all of them. Those of a whole keep
// their braces. Those of a part of one are only listed.
static void add_known(const struct argspec *it, const struct signature *known, bool takes_all,
                      struct signature *wanted)
{
    bool found = false;
    for (size_t i = 0; i < known->parameters.count; i++) {
        struct parameter_record parameter = known->parameters.items[i];
        struct recipe recipe = known->recipes.items[i];
        if (!takes_all && !matches(it, &parameter))
            continue;
        bool is_part = !takes_all && strpbrk(it->name, ".-[");
        const char *own =
            is_part ? "" : parameter.before + (found ? 0 : strspn(parameter.before, ", "));
        AUTO_FREE char *before = string_format(
            "%s%s", found && !is_part ? "" : signature_separator(wanted, it->is_result), own);
        parameter.before = before;
        parameter.after = is_part ? NULL : parameter.after;
        if ((it->format || it->size_bits) && it->size_bits != EXTENDED_BITS &&
            recipe_keep_first_word(&recipe))
            add_formatted(it, parameter, recipe, wanted);
        else
            signature_add(wanted, parameter, recipe);
        found = true;
    }
}

static bool is_by_hand(const struct argspec *it, const struct signature *known)
{
    return !(known && known->has_own_places) &&
           (it->has_own_place || (it->place.kind && (it->format || it->size_bits)));
}

// The first value that it names, or NULL.
static const struct parameter_record *find(const struct argspec *it, const struct signature *known)
{
    for (size_t i = 0; known && i < known->parameters.count; i++)
        if (matches(it, &known->parameters.items[i]))
            return &known->parameters.items[i];
    return NULL;
}

bool argspec_is_same_value(const struct argspec *a, const struct argspec *b,
                           const struct signature *known)
{
    const struct fetch *x = a->place.words;
    const struct fetch *y = b->place.words;
    if (a->is_result != b->is_result)
        return false;
    if (a->has_own_place || b->has_own_place)
        return strcmp(a->name, b->name) == 0 && x->kind == y->kind && x->number == y->number;
    return strcmp(a->name, b->name) == 0 || (find(a, known) && find(a, known) == find(b, known) &&
                                             !strpbrk(a->name, ".-[") == !strpbrk(b->name, ".-["));
}

// The name of the argument that is passed in just that word, or NULL.
static char *declared_name(const struct argspec *it, const struct signature *known,
                           struct fetch word)
{
    const struct parameter_record *found = find(it, known);
    if (!found || strcmp(found->alias, it->name) != 0)
        return NULL;
    const struct recipe *recipe = &known->recipes.items[found - known->parameters.items];
    return recipe->fetch_count && recipe->fetches->kind == word.kind &&
                   recipe->fetches->number == word.number && !recipe->fetches->is_silent
               ? found->name
               : NULL;
}

static void add_by_place(const struct argspec *it, const struct signature *known,
                         struct signature *values)
{
    struct place place = it->is_pointed ? place_pointed_by(&it->place, 0) : it->place;
    struct recipe recipe = {0};
    recipe_add_word(&recipe, &place, 0);
    struct parameter_record parameter = {.is_result = it->is_result,
                                         .name = declared_name(it, known, *recipe.fetches),
                                         .alias = it->name};
    if (it->size_bits == EXTENDED_BITS)
        recipe_add_word(&recipe, &place, sizeof(uint64_t));
    add_formatted(it, parameter, recipe, values);
}

// At the return, a parameter that is a pointer stands for what has been put there.
static struct error *add_expression(const struct argspec *it, const struct signature *known,
                                    struct signature *values, bool *has_root)
{
    struct operand operand;
    TRY(expression_evaluate(it->name, known, &operand, has_root));
    struct parameter_record whole = {.is_result = it->is_result, .name = it->name, .alias = ""};
    AUTO(signature_fini) struct signature own = {0};
    operand_show(operand, whole, &own);
    bool is_address = own.parameters.items->form == FORM_ADDRESS && operand_is_pointer(&operand);
    if (it->is_kept && is_address && it->format != 's' && it->format != 'S' &&
        !strpbrk(it->name, "*.-[") && operand.place.words->kind != FETCH_GLOBAL &&
        !operand.place.step_count && operand_follow(&operand)) {
        signature_fini(&own);
        variables_complete_type(known->variables, known->binary, &operand.type);
        operand_show(operand, whole, &own);
    }
    add_known(it, &own, true, values);
    return NULL;
}

static struct error *refuse_name(const struct argspec *it, const struct signature *known,
                                 const char *function)
{
    AUTO_FREE char *root = expression_root(it->name);
    if (strcmp(root, "retval") == 0 && !*signature_separator(known, true))
        return error_new("%s returns nothing", function);
    AUTO(intern_fini) struct intern names = {0};
    VEC_EACH(parameter, &known->parameters) {
        AUTO_FREE char *whole = string_slice(parameter->name, strcspn(parameter->name, "."));
        if (!parameter->is_result && (*whole || *parameter->alias))
            intern_add(&names, *whole ? whole : parameter->alias);
    }
    if (!known->binary &&
        (it->place.kind || intern_find(&names, root, &(uint32_t){0}) ||
         strcmp(root, it->name) != 0) &&
        (it->is_kept || strcmp(root, it->name) != 0))
        return error_new("what the parameters of %s point to is not known; give a number and a "
                         "format, as in *arg1/d32 or arg2/s:retval",
                         function);
    AUTO_FREE char *list = strings_join(&names.strings, ", ");
    return error_new("%s has no parameter '%s'; it has %s", function, root, *list ? list : "none");
}

// Fills an empty signature. It leaves the length aside.
static struct error *resolve(const struct argspec *it, const struct signature *known,
                             const char *function, const char *advice, struct signature *values)
{
    bool may_be_there = !known || (!it->is_result && signature_is_variadic(known));
    bool has_root = false;
    if (!is_by_hand(it, known) && find(it, known)) {
        add_known(it, known, false, values);
    } else if (!is_by_hand(it, known) && known && known->binary) {
        struct error *error = add_expression(it, known, values, &has_root);
        if (has_root && error)
            return error_within(error, "in %s", function);
        error_free(error);
    }
    if (!values->parameters.count && (is_by_hand(it, known) || (it->place.kind && may_be_there)))
        add_by_place(it, known, values);
    if (!values->parameters.count)
        return known ? refuse_name(it, known, function)
                     : error_new("%s has no debug information to find '%s' in; %s, or write argN",
                                 function, it->name, advice);
    VEC_EACH(recipe, &values->recipes)
        recipe->fetches->is_kept =
            it->is_kept && recipe->fetch_count && recipe->fetches->kind <= FETCH_STACK;
    return NULL;
}

static struct error *resolve_with_length(const struct argspec *it, const struct signature *known,
                                         const char *function, const char *advice,
                                         struct signature *values)
{
    TRY(resolve(it, known, function, advice, values));
    if (!it->length)
        return NULL;
    uint64_t number = 0;
    struct recipe size = {.fetch_count = 1};
    if (scan_number(it->length, &number)) {
        size.fetches[0] = (struct fetch){FETCH_CONSTANT, .number = MIN(number, INT32_MAX)};
    } else {
        AUTO(argspec_fini) struct argspec length = {.name = string_copy(it->length)};
        AUTO(signature_fini) struct signature found = {0};
        TRY(parse_name(&length, it->is_result));
        length.is_pointed = *length.name == '*';
        if (known && !known->binary && length.place.kind &&
            !length.is_pointed) // A prototype's are words.
            length.format = 'u';
        TRY(resolve(&length, known, function, advice, &found));
        if (found.parameters.count != 1 || found.parameters.items->form > FORM_OCTAL)
            return error_new("in %s, '%s' is no integer, so it cannot be a length", function,
                             it->length);
        size = found.recipes.items[0];
    }
    for (size_t i = 0; i < values->recipes.count; i++)
        if (!recipe_set_length(&values->recipes.items[i], &size))
            values->parameters.items[i].form = FORM_UNKNOWN;
    return NULL;
}

struct error *argspec_check(const struct argspec *it, const struct signature *known,
                            const char *function, const char *advice)
{
    AUTO(signature_fini) struct signature values = {0};
    return resolve_with_length(it, known, function, advice, &values);
}

void argspec_add(const struct argspec *it, const struct signature *known, struct signature *wanted)
{
    AUTO(signature_fini) struct signature values = {0};
    AUTO(error_drop) struct error *error = resolve_with_length(it, known, "", "", &values);
    const char *separator = signature_separator(wanted, it->is_result);
    if (error && it->place.kind)
        signature_add(wanted,
                      (struct parameter_record){.is_result = it->is_result,
                                                .alias = it->name,
                                                .before = (char *)separator},
                      (struct recipe){0});
    for (size_t i = 0; !error && i < values.parameters.count; i++) {
        struct parameter_record parameter = values.parameters.items[i];
        bool is_labelled = !i && it->is_result && strcmp(it->name, "retval") != 0;
        AUTO_FREE char *before =
            string_format("%s%s%s%s", i ? "" : separator, is_labelled ? it->name : "",
                          is_labelled ? ": " : "", parameter.before);
        parameter.before = before;
        signature_add(wanted, parameter, values.recipes.items[i]);
    }
}

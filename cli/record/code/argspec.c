#include "record/code/argspec.h"

#include "base/text.h"
#include "base/values.h"
#include "symbols/convention.h"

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

struct error *argspec_parse(struct argspec *it, const char *text)
{
    *it = (struct argspec){.name = string_slice(text, strcspn(text, "/%"))};
    const char *rest = text + strlen(it->name);
    size_t prefix = text_prefix_size(it->name, (const char *const[]){"arg", "fparg", NULL});
    uint64_t number = 0;
    bool is_numbered = prefix && scan_number(it->name + prefix, &number);
    if (is_numbered && number - 1 >= MOST_ARGUMENTS)
        return error_new("arguments count from 1 to %d", MOST_ARGUMENTS);
    if (!*it->name)
        return error_new("'%s' names no value; begin it with arg1, or a name", text);
    it->is_result = strcmp(it->name, "retval") == 0;
    it->is_float = is_numbered && *it->name == 'f';
    if (*rest == '/') {
        AUTO_FREE char *format = string_slice(rest + 1, strcspn(rest + 1, "%"));
        TRY(error_within(parse_format(it, format), "'%s'", text));
    }
    if (it->is_result)
        it->place = convention_plain_result(it->is_float, it->size_bits);
    else if (is_numbered || it->size_bits == EXTENDED_BITS)
        it->place = convention_plain(is_numbered ? number - 1 : 0, it->is_float, it->size_bits);
    return strchr(rest, '%') && !it->is_result ? parse_place(it, strchr(rest, '%') + 1) : NULL;
}

static enum value_form form_of(const struct argspec *it)
{
    static const char letters[] = "uxcsSp";
    static const uint8_t forms[] = {FORM_UNSIGNED, FORM_HEX,    FORM_CHAR,
                                    FORM_STRING,   FORM_STRING, FORM_FUNCTION};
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
    if (recipe.size_bits == EXTENDED_BITS)
        recipe_add_word(&recipe, &it->place, sizeof(uint64_t));
    if (parameter.form == FORM_STRING)
        recipe_add(&recipe,
                   (struct fetch){.kind = it->format == 's' ? FETCH_STRING : FETCH_STRING_OBJECT});
    signature_add(wanted, parameter, recipe);
}

static bool is_within(const char *path, const char *name)
{
    size_t size = strlen(name);
    return strncmp(path, name, size) == 0 && (!path[size] || path[size] == '.');
}

static bool matches(const struct argspec *it, const struct parameter_record *parameter)
{
    return parameter->is_result == it->is_result &&
           (is_within(parameter->name, it->name) || is_within(parameter->alias, it->name));
}

// All the values of a whole argument keep their braces. Those of a part of one are only listed.
static bool add_known(const struct argspec *it, const struct signature *known,
                      struct signature *wanted)
{
    bool found = false;
    for (size_t i = 0; i < known->parameters.count; i++) {
        struct parameter_record parameter = known->parameters.items[i];
        struct recipe recipe = known->recipes.items[i];
        if (!matches(it, &parameter))
            continue;
        bool is_part = strchr(it->name, '.');
        const char *own =
            is_part ? "" : parameter.before + (found ? 0 : strspn(parameter.before, ", "));
        AUTO_FREE char *before = string_format(
            "%s%s", found && !is_part ? "" : signature_separator(wanted, it->is_result), own);
        parameter.before = before;
        parameter.after = is_part ? NULL : parameter.after;
        if ((it->format || it->size_bits) && recipe.fetch_count && it->size_bits != EXTENDED_BITS) {
            recipe.fetch_count = 1;
            add_formatted(it, parameter, recipe, wanted);
        } else {
            signature_add(wanted, parameter, recipe);
        }
        found = true;
    }
    return found;
}

static bool is_by_hand(const struct argspec *it)
{
    return it->has_own_place || (it->place.kind && (it->format || it->size_bits));
}

// The first value that it names, or NULL.
static const struct parameter_record *find(const struct argspec *it, const struct signature *known)
{
    for (size_t i = 0; known && i < known->parameters.count; i++)
        if (matches(it, &known->parameters.items[i]))
            return &known->parameters.items[i];
    return NULL;
}

bool argspec_can_be_met(const struct argspec *it, const struct signature *known)
{
    bool may_be_there = !known || (!it->is_result && signature_is_variadic(known));
    return is_by_hand(it) || find(it, known) || (it->place.kind && may_be_there);
}

bool argspec_is_same_value(const struct argspec *a, const struct argspec *b,
                           const struct signature *known)
{
    const struct fetch *x = a->place.words;
    const struct fetch *y = b->place.words;
    if (a->has_own_place || b->has_own_place)
        return strcmp(a->name, b->name) == 0 && x->kind == y->kind && x->number == y->number;
    return strcmp(a->name, b->name) == 0 || (find(a, known) && find(a, known) == find(b, known) &&
                                             !strchr(a->name, '.') == !strchr(b->name, '.'));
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
                   recipe->fetches->number == word.number
               ? found->name
               : NULL;
}

void argspec_add(const struct argspec *it, const struct signature *known, struct signature *wanted)
{
    if ((!is_by_hand(it) && known && add_known(it, known, wanted)) || !it->place.kind)
        return;
    struct parameter_record parameter = {.is_result = it->is_result, .alias = it->name};
    struct recipe recipe = {0};
    if (argspec_can_be_met(it, known)) {
        recipe_add_word(&recipe, &it->place, 0);
        parameter.name = declared_name(it, known, *recipe.fetches);
        add_formatted(it, parameter, recipe, wanted);
    } else {
        parameter.before = (char *)signature_separator(wanted, it->is_result);
        signature_add(wanted, parameter, recipe);
    }
}

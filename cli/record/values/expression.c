#include "record/values/expression.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/suggest.h"
#include "base/text.h"
#include "symbols/dies.h"
#include "symbols/variables.h"

enum { MOST_CLASSES = 256, MOST_LISTED = 40 };

static size_t name_size(const char *text)
{
    size_t size = 0;
    while (isalnum((uint8_t)text[size]) || !isascii(text[size]) ||
           (text[size] && strchr("_$:", text[size])))
        size++;
    return size;
}

char *expression_root(const char *text)
{
    text += strspn(text, "*");
    return string_slice(text, name_size(text));
}

// Takes the member or the index that comes next, or gives NULL. An index begins with a digit.
static char *take_step(const char **text)
{
    bool is_index = **text == '[';
    const char *name = *text + text_prefix_size(*text, (const char *const[]){"->", ".", "[", NULL});
    size_t size = is_index ? strspn(name, "0123456789") : name_size(name);
    if (name == *text || !size || (is_index && name[size] != ']'))
        return NULL;
    *text = name + size + is_index;
    return string_slice(name, size);
}

struct error *expression_check(const char *text)
{
    const char *at = text + strspn(text, "*");
    size_t size = name_size(at);
    at += size;
    for (char *step; size && (step = take_step(&at));)
        free(step);
    return size && !*at ? NULL
                        : error_new("'%s' names no value; write arg1, or a name and then any of "
                                    "->member, .member and [3]",
                                    text);
}

// Searches its bases and nameless members too, the nearest first. Appends the names that it passes.
static bool enter_member(struct operand *operand, const char *name, const struct signature *known,
                         string_vec *others)
{
    AUTO(vec_fini) VEC(struct operand) classes = {0};
    VEC_PUSH(&classes, *operand);
    for (size_t i = 0; i < MIN(classes.count, MOST_CLASSES); i++) {
        struct operand whole = classes.items[i];
        variables_complete_type(known->variables, known->binary, &whole.type);
        DIE_EACH_CHILD(member, &whole.type)
        {
            struct operand part = {.place = whole.place,
                                   .offset_bits =
                                       whole.offset_bits + shape_member_offset_bits(&member),
                                   .field_bits = die_number(&member, DW_AT_bit_size, 0)};
            const char *own = die_text(&member, DW_AT_name);
            if ((dwarf_tag(&member) != DW_TAG_member && dwarf_tag(&member) != DW_TAG_inheritance) ||
                die_has(&member, DW_AT_declaration) || !die_type(&member, &part.type))
                continue;
            if (die_number(&member, DW_AT_virtuality, 0)) // Only the object knows where that is.
                part.place.kind = PLACE_NOWHERE;
            if (strcmp(own, name) == 0) {
                *operand = part;
                return true;
            }
            if (!*own && die_is_class(&part.type))
                VEC_PUSH(&classes, part);
            else if (*own && !die_has(&member, DW_AT_artificial))
                VEC_PUSH(others, string_copy(own));
        }
    }
    return false;
}

static struct error *refuse_member(const char *whole, const char *name, const string_vec *others)
{
    AUTO(suggester_fini) struct suggester near;
    suggester_init(&near, name);
    VEC_EACH(other, others)
        suggester_offer(&near, *other);
    AUTO_FREE char *list = strings_join(others, ", ");
    AUTO_FREE char *suggestion = suggester_text(&near, "");
    return error_new("'%s' has no member '%s'; it has %s%s", whole, name, *list ? list : "none",
                     others->count > MOST_LISTED ? suggestion : "");
}

static struct error *step_to_member(struct operand *operand, const char *whole, const char *name,
                                    const struct signature *known)
{
    for (int i = 0; i < MOST_STEPS && operand_is_pointer(operand); i++)
        if (!operand_follow(operand))
            return error_new("'%s' is a pointer to void, so it has no members", whole);
    if (!die_is_class(&operand->type))
        return error_new("'%s' is no struct, so it has no members", whole);
    if (!variables_complete_type(known->variables, known->binary, &operand->type))
        return error_new(
            "the debug information does not have one definition of %s, the type of '%s'",
            die_text(&operand->type, DW_AT_name), whole);
    AUTO(strings_fini) string_vec others = {0};
    return enter_member(operand, name, known, &others) ? NULL : refuse_member(whole, name, &others);
}

// An array of several dimensions has one type, so `dimension` counts those that are taken.
static struct error *step_to_element(struct operand *operand, const char *whole, uint64_t index,
                                     size_t *dimension, const struct signature *known)
{
    if (operand_is_reference(operand))
        operand_follow(operand);
    struct operand element = *operand;
    bool is_array = dwarf_tag(&operand->type) == DW_TAG_array_type;
    Dwarf_Word stride = 0;
    if (!(is_array ? die_type(&operand->type, &element.type)
                   : operand_is_pointer(operand) && operand_follow(&element)))
        return error_new("'%s' is no array, or pointer to a type", whole);
    variables_complete_type(known->variables, known->binary, &element.type);
    if (dwarf_aggregate_size(&element.type, &stride) != 0 && index)
        return error_new("the size of an element of '%s' is not known", whole);

    size_t dimensions = 0;
    if (is_array)
        DIE_EACH_CHILD(range, &operand->type)
        {
            uint64_t count = die_number(&range, DW_AT_count,
                                        die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
            if (dimensions == *dimension && count > 1 && index >= count)
                return error_new("'%s' has only %" PRIu64 " elements", whole, count);
            stride *= dimensions++ > *dimension ? count : 1;
        }
    if (stride && index > (INT32_MAX - MIN(element.offset_bits / 8, INT32_MAX)) / stride)
        return error_new("that element of '%s' is too far away", whole);
    element.offset_bits += 8 * index * stride;
    *dimension = *dimension + 1 < dimensions ? *dimension + 1 : 0;
    element.type = *dimension ? operand->type : element.type;
    *operand = element;
    return NULL;
}

static bool find_parameter(const struct signature *known, const char *name, struct operand *operand)
{
    VEC_EACH(root, &known->roots) {
        if (strcmp(root->name, name) == 0 || strcmp(root->alias, name) == 0) {
            *operand = (struct operand){root->type, .place = root->place};
            return true;
        }
    }
    return false;
}

static struct error *find_root(const struct signature *known, const char *name,
                               struct operand *operand, bool *is_found)
{
    AUTO(strings_fini) string_vec others = {0};
    *is_found = find_parameter(known, name, operand) ||
                (find_parameter(known, "this", operand) && operand_is_pointer(operand) &&
                 operand_follow(operand) && enter_member(operand, name, known, &others));
    if (*is_found || !known->has_globals)
        return NULL;
    struct global global;
    Dwarf_Die function = known->function;
    struct error *error = variables_find(known->variables, known->binary, &function, name, &global);
    *is_found = error || global.address;
    int64_t distance = (int64_t)(global.address - known->address);
    *operand = (struct operand){
        global.type, .place = {distance == (int32_t)distance ? PLACE_POINTED : PLACE_NOWHERE,
                               .words = {{FETCH_GLOBAL, .number = distance}}}};
    if (global.is_indirect)
        operand->place = place_pointed_by(&operand->place, 0);
    return error;
}

struct error *expression_evaluate(const char *text, const struct signature *known,
                                  struct operand *operand, bool *has_root)
{
    AUTO_FREE char *root = expression_root(text);
    TRY(find_root(known, root, operand, has_root));
    if (!*has_root || !operand->type.addr)
        return error_new("the type of '%s' is not known", root);
    size_t stars = strspn(text, "*");
    size_t dimension = 0;
    for (const char *at = text + stars + strlen(root); *at;) {
        AUTO_FREE char *whole = string_slice(text + stars, at - text - stars);
        AUTO_FREE char *step = take_step(&at);
        if (!step)
            return expression_check(text);
        TRY(isdigit((uint8_t)*step)
                ? step_to_element(operand, whole, strtoull(step, NULL, 10), &dimension, known)
                : step_to_member(operand, whole, step, known));
    }
    while (stars--) {
        bool is_reference = operand_is_reference(operand) && !operand_refers_to_little(operand);
        if (is_reference)
            operand_follow(operand);
        else
            TRY(step_to_element(operand, text + stars + 1, 0, &dimension, known));
    }
    variables_complete_type(known->variables, known->binary, &operand->type);
    return dimension ? error_new("'%s' needs an index for each dimension", text) : NULL;
}

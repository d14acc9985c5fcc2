#include "record/values/operand.h"

#include "symbols/classes.h"
#include "symbols/dies.h"

enum { WORD_BITS = 64, MOST_REFERENCES = 3 };

static int tag_of(Dwarf_Die *type)
{
    return type->addr ? dwarf_tag(type) : 0;
}

bool operand_is_pointer(struct operand *operand)
{
    return tag_of(&operand->type) == DW_TAG_pointer_type || operand_is_reference(operand);
}

bool operand_is_reference(struct operand *operand)
{
    int tag = tag_of(&operand->type);
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
           (tag == DW_TAG_pointer_type && *die_text(&operand->type, DW_AT_name) == '&');
}

bool operand_refers_to_little(struct operand *operand)
{
    Dwarf_Die target;
    int tag =
        operand_is_reference(operand) && die_type(&operand->type, &target) ? dwarf_tag(&target) : 0;
    return tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_pointer_type ||
           (tag == DW_TAG_array_type
                ? die_type(&target, &target) && type_is_character(&target)
                : tag && class_is_string_view(&target, &(struct view_layout){0}));
}

bool operand_follow(struct operand *operand)
{
    Dwarf_Die target;
    if (!die_type(&operand->type, &target))
        return false;
    *operand = (struct operand){
        target, .place = place_pointed_by(&operand->place, operand->offset_bits / 8)};
    return true;
}

// Memory may end right after a value, so no more than its own bytes are read.
static unsigned add_word(struct recipe *recipe, const struct place *place, uint64_t offset_bits,
                         unsigned size_bits)
{
    unsigned shift_bits = 8 * recipe_add_word(recipe, place, offset_bits / 8) + offset_bits % 8;
    if (place->kind == PLACE_POINTED)
        recipe_last(recipe)->size = MAX(MIN((shift_bits + size_bits + 7) / 8, sizeof(uint64_t)), 1);
    return shift_bits;
}

static struct recipe recipe_for(const struct scalar *scalar, const struct operand *operand,
                                uint64_t *form)
{
    const struct place *place = &operand->place;
    struct recipe recipe = {.size_bits = scalar->size_bits, .target_bytes = scalar->target_bytes};
    uint64_t offset_bits = operand->offset_bits + scalar->offset_bits;
    recipe.shift_bits = add_word(&recipe, place, offset_bits, scalar->size_bits);
    bool is_extended = scalar->size_bits == EXTENDED_BITS;
    if (is_extended)
        add_word(&recipe, place, offset_bits + WORD_BITS, EXTENDED_BITS - WORD_BITS);
    bool needs_memory = *form == FORM_STRING || is_extended || offset_bits >= WORD_BITS;
    if (*form != FORM_OMITTED &&
        ((!is_extended && recipe.shift_bits + scalar->size_bits > WORD_BITS) ||
         (place->kind == PLACE_CONSTANT && needs_memory)))
        *form = FORM_UNKNOWN;
    if (*form == FORM_STRING && scalar->text_kind == TEXT_VIEW) {
        unsigned shift_bits = add_word(
            &recipe, place, operand->offset_bits + 8 * scalar->length_offset, scalar->length_bits);
        if (scalar->length_bits < WORD_BITS)
            recipe_add(&recipe,
                       (struct fetch){FETCH_BITS, scalar->length_bits, .number = shift_bits});
    }
    if (*form == FORM_STRING)
        recipe_add_text(&recipe, scalar->text_kind);
    return recipe;
}

void operand_show_shape(const struct operand *operand, const struct shape *shape,
                        struct parameter_record whole, struct signature *signature)
{
    const char *separator = signature_separator(signature, whole.is_result);
    if (operand->place.kind == PLACE_NOWHERE) {
        whole.before = (char *)separator;
        signature_add(signature, whole, (struct recipe){0});
        return;
    }
    VEC_EACH(scalar, &shape->scalars) {
        struct parameter_record it = scalar->shown;
        AUTO_FREE char *name = string_format("%s%s", whole.name, it.name);
        AUTO_FREE char *alias = string_format("%s%s", whole.alias, *whole.alias ? it.name : "");
        AUTO_FREE char *before = string_format("%s%s", separator, it.before);
        struct recipe recipe = recipe_for(scalar, operand, &it.form);
        it.is_result = whole.is_result;
        it.name = name;
        it.alias = alias;
        it.before = before;
        signature_add(signature, it, recipe);
        separator = "";
    }
}

// One without a size, or of one byte, is the end of a struct that has more behind it.
static bool show_characters(struct operand *operand, struct parameter_record whole,
                            struct signature *signature)
{
    Dwarf_Die element;
    Dwarf_Word size = 0;
    if (tag_of(&operand->type) != DW_TAG_array_type || operand->place.kind != PLACE_POINTED ||
        !die_type(&operand->type, &element) || !type_is_character(&element) ||
        strcmp(die_text(&element, DW_AT_name), "char") != 0)
        return false;
    dwarf_aggregate_size(&operand->type, &size);
    struct place address = place_address_of(&operand->place, operand->offset_bits / 8);
    struct recipe recipe = {.size_bits = WORD_BITS};
    recipe_add_word(&recipe, &address, 0);
    recipe_add(&recipe, (struct fetch){FETCH_STRING,
                                       .number = size > 1 && size <= TEXT_LIMIT_BYTES ? size : 0});
    whole.form = FORM_STRING;
    whole.before = (char *)signature_separator(signature, whole.is_result);
    signature_add(signature, whole, recipe);
    return true;
}

void operand_show(struct operand operand, struct parameter_record whole,
                  struct signature *signature)
{
    for (int i = 0; i < MOST_REFERENCES && operand_refers_to_little(&operand); i++)
        operand_follow(&operand);
    if (show_characters(&operand, whole, signature))
        return;
    AUTO(shape_fini) struct shape shape = {0};
    if (operand.type.addr)
        shape_init_field(&shape, &operand.type, operand.field_bits);
    if (shape.by_reference && operand.place.kind == PLACE_POINTED)
        operand =
            (struct operand){.place = place_address_of(&operand.place, operand.offset_bits / 8)};
    else if (shape.by_reference || !operand.type.addr)
        operand.place.kind = PLACE_NOWHERE;
    operand_show_shape(&operand, &shape, whole, signature);
}

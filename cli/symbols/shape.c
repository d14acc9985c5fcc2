#include "symbols/shape.h"

#include <inttypes.h>

#include "symbols/classes.h"
#include "symbols/signature.h"

enum {
    WORD_BITS = 64,
    SHOWN_SCALARS = 8,
    SHOWN_BYTES = 64,
    // These bound the work on a type that is huge, or that damage has made circular.
    MOST_LEVELS = 32,
    MOST_PARTS = 4096,
};

// The walk over one type.
struct flattening {
    struct shape *shape;
    byte_vec before; // For the next scalar.
    size_t level;
    size_t part_count;
    size_t hidden_levels; // Inside these, nothing shows.
};

// Where a part lies in the whole.
struct part {
    const char *path;
    uint64_t offset_bits;
    uint64_t field_bits; // Of a bit field, or 0.
};

static void add_part(struct flattening *it, Dwarf_Die *type, struct part part);

// Takes over `words`.
static struct scalar *show(struct flattening *it, struct part part, enum value_form form,
                           uint64_t size_bits, char *words)
{
    AUTO_FREE char *own_words = words;
    if (it->hidden_levels)
        return NULL;
    AUTO_FREE char *before = bytes_take_string(&it->before);
    size_bits = part.field_bits ? part.field_bits : size_bits;
    bool fits = size_bits <= WORD_BITS || (form == FORM_DOUBLE && size_bits == EXTENDED_BITS);
    struct scalar scalar = {.shown = {.form = fits ? form : FORM_OMITTED,
                                      .name = (char *)part.path,
                                      .before = before,
                                      .words = own_words},
                            .offset_bits = part.offset_bits,
                            .size_bits = size_bits,
                            .text_kind = TEXT_C_STRING};
    record_unshare(RECORD_PARAMETER, &scalar.shown);
    VEC_PUSH(&it->shape->scalars, scalar);
    return &VEC_LAST(&it->shape->scalars);
}

// Pointers may be given no size.
static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size = sizeof(uint64_t);
    Dwarf_Die target;
    if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
        return die_type(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type ? 2 * size
                                                                                       : size;
    if (dwarf_aggregate_size(type, &size) != 0)
        return dwarf_tag(type) == DW_TAG_array_type ? 0 : sizeof(uint64_t);
    return size;
}

static void occupy(struct shape *shape, struct part part, uint64_t size_bytes, bool *words)
{
    uint64_t end_bits = part.offset_bits + (part.field_bits ? part.field_bits : 8 * size_bytes);
    for (uint64_t word = part.offset_bits / WORD_BITS; word < 2 && word * WORD_BITS < end_bits;
         word++)
        words[word] = true;
    shape->is_mixed |= words == shape->has_integer;
    if (size_bytes && !part.field_bits && part.offset_bits / 8 % size_bytes)
        shape->is_misaligned = true;
    shape->alignment = MAX(shape->alignment, size_bytes);
}

static void note_member(struct shape *shape, struct part part, uint64_t size_bytes, bool is_vector)
{
    shape->is_mixed |=
        !size_bytes ||
        (shape->members && (shape->member_bytes != size_bytes || shape->has_vectors != is_vector));
    shape->member_bytes = size_bytes;
    shape->has_vectors = is_vector;
    shape->members |= 1ULL << MIN(part.offset_bits / 8 / MAX(size_bytes, 1), WORD_BITS - 1);
}

static void open_braces(struct flattening *it, const char *text)
{
    if (!it->hidden_levels)
        bytes_append(&it->before, text, strlen(text));
}

// `count` is how many scalars there were at the opening.
static void close_braces(struct flattening *it, struct part part, size_t count)
{
    if (it->hidden_levels)
        return;
    if (it->shape->scalars.count == count)
        show(it, part, FORM_OMITTED, 0, NULL);
    char **after = &VEC_LAST(&it->shape->scalars).shown.after;
    AUTO_FREE char *old = *after;
    *after = string_format("%s}", old);
}

static void add_real(struct flattening *it, Dwarf_Die *type, struct part part, uint64_t size)
{
    struct shape *shape = it->shape;
    const char *name = die_text(type, DW_AT_name);
    bool is_extended = size > sizeof(double) && (EXTENDED_BITS == 128 || !strstr(name, "128"));
    note_member(shape, part, size, false);
    shape->has_extended |= is_extended;
    shape->is_wide_float |= size > sizeof(double) && !is_extended && size == shape->size_bytes;
    occupy(shape, part, size, is_extended ? (bool[2]){0} : shape->has_float);
    show(it, part,
         size == sizeof(float)  ? FORM_FLOAT
         : size < sizeof(float) ? FORM_OMITTED
                                : FORM_DOUBLE,
         is_extended ? EXTENDED_BITS : 8 * size, NULL);
}

static enum value_form integer_form(Dwarf_Die *type)
{
    uint64_t encoding = die_number(type, DW_AT_encoding, DW_ATE_signed);
    if (encoding == DW_ATE_boolean)
        return FORM_BOOL;
    if (strcmp(die_text(type, DW_AT_name), "char") == 0 && dwarf_bytesize(type) == 1)
        return FORM_CHAR;
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? FORM_SIGNED
                                                                       : FORM_UNSIGNED;
}

// Unlike decimal floats, fixed-point numbers and complex integers.
static bool is_integer(uint64_t encoding)
{
    return encoding == DW_ATE_address || encoding == DW_ATE_boolean || encoding == DW_ATE_signed ||
           encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned ||
           encoding == DW_ATE_unsigned_char || encoding == DW_ATE_UTF;
}

static void add_base(struct flattening *it, Dwarf_Die *type, struct part part, uint64_t size)
{
    uint64_t encoding = die_number(type, DW_AT_encoding, 0);
    if (encoding == DW_ATE_float) {
        add_real(it, type, part, size);
    } else if (encoding == DW_ATE_complex_float) {
        size_t count = it->shape->scalars.count;
        it->shape->is_complex = it->level == 1;
        for (size_t half = 0; half < 2; half++, part.offset_bits += 4 * size) {
            open_braces(it, half ? ", " : "{");
            add_real(it, type, part, size / 2);
        }
        close_braces(it, part, count);
    } else if (is_integer(encoding)) {
        occupy(it->shape, part, size, it->shape->has_integer);
        // The bits above such an integer's own may hold anything.
        bool is_padded = strstr(die_text(type, DW_AT_name), "_BitInt");
        show(it, part, is_padded ? FORM_UNKNOWN : integer_form(type), 8 * size, NULL);
    } else {
        it->shape->is_unknown = true;
    }
}

// Enumerators are cut to the value's size, and sign-extended as it will be.
static void add_enum(struct flattening *it, Dwarf_Die *type, struct part part, uint64_t size)
{
    occupy(it->shape, part, size, it->shape->has_integer);
    unsigned spare_bits = (WORD_BITS - (part.field_bits ? part.field_bits : 8 * size)) % WORD_BITS;
    AUTO(strings_fini) string_vec words = {0};
    DIE_EACH_CHILD(enumerator, type)
    {
        uint64_t bits;
        if (!it->hidden_levels && die_constant(&enumerator, &bits))
            VEC_PUSH(&words, string_format("%s=%" PRId64, die_text(&enumerator, DW_AT_name),
                                           (int64_t)(bits << spare_bits) >> spare_bits));
    }
    show(it, part, FORM_ENUM, 8 * size, strings_join(&words, " "));
}

static void add_pointer(struct flattening *it, Dwarf_Die *type, struct part part)
{
    occupy(it->shape, part, sizeof(uint64_t), it->shape->has_integer);
    Dwarf_Die target;
    int tag = !it->hidden_levels && die_type(type, &target) ? dwarf_tag(&target) : 0;
    bool is_object = tag && class_is_string(&target);
    bool is_text = tag == DW_TAG_base_type && dwarf_tag(type) == DW_TAG_pointer_type &&
                   integer_form(&target) == FORM_CHAR;
    enum value_form form = tag == DW_TAG_subroutine_type ? FORM_FUNCTION : FORM_ADDRESS;
    struct scalar *scalar =
        show(it, part, is_object || is_text ? FORM_STRING : form, WORD_BITS, NULL);
    if (scalar && tag)
        scalar->target_bytes = MIN(size_of(&target), UINT32_MAX);
    if (scalar && is_object)
        scalar->text_kind = TEXT_OBJECT;
}

uint64_t shape_member_offset_bits(Dwarf_Die *member)
{
    uint64_t bits = 8 * die_number(member, DW_AT_data_member_location, 0) +
                    die_number(member, DW_AT_data_bit_offset, 0);
    if (die_has(member, DW_AT_bit_offset)) // The older form counts from the high end.
        bits += 8 * die_number(member, DW_AT_byte_size, 0) -
                die_number(member, DW_AT_bit_offset, 0) - die_number(member, DW_AT_bit_size, 0);
    return bits;
}

// NOLINTBEGIN(misc-no-recursion): to MOST_LEVELS
static void add_members(struct flattening *it, Dwarf_Die *type, struct part whole)
{
    size_t count = it->shape->scalars.count;
    open_braces(it, "{");
    it->hidden_levels += dwarf_tag(type) == DW_TAG_union_type;
    DIE_EACH_CHILD(member, type)
    {
        Dwarf_Die inner;
        bool is_base = dwarf_tag(&member) == DW_TAG_inheritance;
        it->shape->is_unknown |= dwarf_tag(&member) == DW_TAG_variant_part;
        if ((!is_base && dwarf_tag(&member) != DW_TAG_member) ||
            die_has(&member, DW_AT_declaration) || !die_type(&member, &inner))
            continue;
        const char *name = die_text(&member, DW_AT_name);
        AUTO_FREE char *path = string_format("%s%s%s", whole.path, *name ? "." : "", name);
        AUTO_FREE char *lead = string_format("%s%s%s", it->shape->scalars.count > count ? ", " : "",
                                             name, *name ? " = " : "");
        struct part part = {path, whole.offset_bits + shape_member_offset_bits(&member),
                            die_number(&member, DW_AT_bit_size, 0)};
        open_braces(it, lead);
        it->shape->alignment = MAX(it->shape->alignment, die_number(&member, DW_AT_alignment, 0));
        add_part(it, &inner, part);
    }
    it->hidden_levels -= dwarf_tag(type) == DW_TAG_union_type;
    close_braces(it, whole, count);
}

static void add_class(struct flattening *it, Dwarf_Die *type, struct part part)
{
    struct view_layout view = {0};
    bool is_view = class_is_string_view(type, &view);
    it->shape->by_reference |= class_is_string(type) || class_is_passed_by_reference(type);
    it->shape->is_unknown |= die_has(type, DW_AT_declaration);
    uint64_t *alignment = it->level == 1 ? &it->shape->own_alignment : &it->shape->alignment;
    *alignment = MAX(*alignment, die_number(type, DW_AT_alignment, 0));
    if (it->shape->by_reference)
        return;
    it->hidden_levels += is_view;
    add_members(it, type, part);
    it->hidden_levels -= is_view;
    struct part text = {part.path, .offset_bits = part.offset_bits + 8 * view.text_offset};
    struct scalar *scalar = is_view ? show(it, text, FORM_STRING, WORD_BITS, NULL) : NULL;
    if (scalar) {
        scalar->text_kind = TEXT_VIEW;
        scalar->length_offset = part.offset_bits / 8 + view.length_offset;
        scalar->length_bits = 8 * view.length_bytes;
    }
}

static void add_array(struct flattening *it, Dwarf_Die *type, struct part whole, uint64_t size)
{
    Dwarf_Die element;
    Dwarf_Word step = 0;
    size_t count = it->shape->scalars.count;
    open_braces(it, "{");
    if (die_has(type, DW_AT_GNU_vector)) {
        it->shape->is_wide_float |= size > sizeof(double) && size == it->shape->size_bytes;
        occupy(it->shape, whole, size, it->shape->has_float);
        note_member(it->shape, whole, size, true);
    } else if (die_type(type, &element) && dwarf_aggregate_size(&element, &step) == 0 && step) {
        for (uint64_t at = 0; at < MIN(size, SHOWN_BYTES + 1); at += step) {
            AUTO_FREE char *path = string_format("%s.%" PRIu64, whole.path, at / step);
            open_braces(it, at ? ", " : "");
            add_part(it, &element, (struct part){path, .offset_bits = whole.offset_bits + 8 * at});
        }
    }
    close_braces(it, whole, count);
}

static void add_part(struct flattening *it, Dwarf_Die *type, struct part part)
{
    uint64_t size = size_of(type);
    int tag = ++it->level > MOST_LEVELS || ++it->part_count > MOST_PARTS ? 0 : dwarf_tag(type);
    if (tag == DW_TAG_base_type) {
        add_base(it, type, part, size);
    } else if (tag == DW_TAG_enumeration_type) {
        add_enum(it, type, part, size);
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
               tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_unspecified_type) {
        add_pointer(it, type, part);
    } else if (tag && die_is_class(type)) {
        add_class(it, type, part);
    } else if (tag == DW_TAG_array_type) {
        add_array(it, type, part, size);
    } else if (tag == DW_TAG_ptr_to_member_type) {
        for (uint64_t at = 0; at < size; at += sizeof(uint64_t))
            occupy(it->shape, (struct part){NULL, .offset_bits = part.offset_bits + 8 * at},
                   sizeof(uint64_t), it->shape->has_integer);
        show(it, part, FORM_OMITTED, 0, NULL);
    } else {
        it->shape->is_unknown = true;
    }
    it->level--;
}
// NOLINTEND(misc-no-recursion)

void shape_fini(struct shape *shape)
{
    VEC_EACH(scalar, &shape->scalars)
        record_fini(RECORD_PARAMETER, &scalar->shown);
    vec_fini(&shape->scalars);
}

static void flatten(struct shape *shape, Dwarf_Die *type, uint64_t field_bits, bool is_address)
{
    const struct part whole = {.path = "", .field_bits = field_bits};
    *shape = (struct shape){.size_bytes = size_of(type)};
    struct flattening it = {.shape = shape};
    add_part(&it, type, whole);
    vec_fini(&it.before);
    shape->is_unknown &= !shape->by_reference;
    bool is_large = shape->scalars.count > SHOWN_SCALARS || shape->size_bytes > SHOWN_BYTES;
    if (!shape->is_unknown && !shape->by_reference && !is_large && !is_address)
        return;
    shape_fini(shape);
    if (shape->is_unknown || is_address) {
        show(&it, whole, is_address ? FORM_ADDRESS : FORM_UNKNOWN, WORD_BITS, NULL);
    } else if (class_is_string(type)) {
        show(&it, whole, FORM_STRING, WORD_BITS, NULL);
        shape->scalars.items->text_kind = TEXT_OBJECT;
    } else {
        open_braces(&it, "{");
        close_braces(&it, whole, 0);
    }
}

void shape_init(struct shape *shape, Dwarf_Die *type, bool is_address)
{
    flatten(shape, type, 0, is_address);
}

void shape_init_field(struct shape *shape, Dwarf_Die *type, uint64_t field_bits)
{
    flatten(shape, type, field_bits, false);
}

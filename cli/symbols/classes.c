#include "symbols/classes.h"

#include "base/text.h"
#include "base/vec.h"

static bool is_constructor(Dwarf_Die *method, const char *class_name)
{
    size_t size = strcspn(class_name, "<");
    const char *name = die_text(method, DW_AT_name);
    return size && strncmp(name, class_name, size) == 0 && !name[size];
}

// Whether its one parameter, `this` aside, is a reference to the class.
static bool copies_or_moves(Dwarf_Die *constructor, const char *class_name)
{
    size_t count = 0;
    bool takes_own = false;
    DIE_EACH_CHILD(parameter, constructor)
    {
        Dwarf_Die type;
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
            die_has(&parameter, DW_AT_artificial))
            continue;
        count++;
        takes_own = die_type(&parameter, &type) &&
                    (dwarf_tag(&type) == DW_TAG_reference_type ||
                     dwarf_tag(&type) == DW_TAG_rvalue_reference_type) &&
                    die_type(&type, &type) && strcmp(die_text(&type, DW_AT_name), class_name) == 0;
    }
    return count == 1 && takes_own;
}

// clang says which it is. For gcc, these are the rules of the Itanium C++ ABI.
bool class_is_passed_by_reference(Dwarf_Die *type)
{
    if (die_has(type, DW_AT_calling_convention))
        return die_number(type, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference;
    const char *name = die_text(type, DW_AT_name);
    bool has_deleted = false;
    bool has_usable = false;
    DIE_EACH_CHILD(member, type)
    {
        if (die_number(&member, DW_AT_virtuality, 0))
            return true;
        if (dwarf_tag(&member) != DW_TAG_subprogram || die_has(&member, DW_AT_artificial))
            continue;
        bool copies = is_constructor(&member, name) && copies_or_moves(&member, name);
        bool is_deleted = die_has(&member, DW_AT_deleted);
        has_deleted |= copies && is_deleted;
        has_usable |= copies && !is_deleted;
        if ((copies || *die_text(&member, DW_AT_name) == '~') && !is_deleted &&
            die_number(&member, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class)
            return true;
    }
    return has_deleted && !has_usable;
}

static bool is_named(Dwarf_Die *type, const char *prefix)
{
    return text_prefix_size(die_text(type, DW_AT_name), (const char *const[]){prefix, NULL});
}

bool class_is_string(Dwarf_Die *type)
{
    if (!is_named(type, "basic_string<char, std::char_traits<char>, std::allocator<char>"))
        return false;
    DIE_EACH_CHILD(member, type)
    if (strcmp(die_text(&member, DW_AT_name), "_M_string_length") == 0)
        return true;
    AUTO_FREE Dwarf_Die *scopes = NULL; // clang leaves the members to the library.
    return die_has(type, DW_AT_declaration) && dwarf_getscopes_die(type, &scopes) > 1 &&
           strcmp(die_text(&scopes[1], DW_AT_name), "__cxx11") == 0;
}

// Without what styles put round the name of a member.
static bool is_called(Dwarf_Die *member, const char *const *names)
{
    const char *name = die_text(member, DW_AT_name);
    name += text_prefix_size(name, (const char *const[]){"_M_", "m_", "__", "_", NULL});
    size_t size = strlen(name);
    while (size && name[size - 1] == '_')
        size--;
    while (*names && (strlen(*names) != size || strncasecmp(*names, name, size) != 0))
        names++;
    return *names;
}

// A member called `name` beside a `size` is more likely to end with a NUL.
bool class_is_string_view(Dwarf_Die *type, struct view_layout *view)
{
    static const char *const texts[] = {"data", "data_ptr", "ptr", "p",     "str",   "s",
                                        "text", "chars",    "buf", "begin", "start", NULL};
    static const char *const lengths[] = {"len", "length", "size", "n", "count", NULL};
    size_t count = 0;
    bool has_text = false;
    *view = (struct view_layout){0};
    DIE_EACH_CHILD(member, type)
    {
        Dwarf_Die inner;
        uint64_t offset = die_number(&member, DW_AT_data_member_location, UINT64_MAX);
        count += offset != UINT64_MAX || die_has(&member, DW_AT_bit_size);
        if (offset == UINT64_MAX || die_has(&member, DW_AT_bit_size) || !die_type(&member, &inner))
            continue;
        uint64_t encoding = die_number(&inner, DW_AT_encoding, 0);
        if ((encoding == DW_ATE_signed || encoding == DW_ATE_unsigned) &&
            is_called(&member, lengths)) {
            view->length_offset = offset;
            view->length_bytes = die_number(&inner, DW_AT_byte_size, 0);
        } else if (dwarf_tag(&inner) == DW_TAG_pointer_type && is_called(&member, texts)) {
            view->text_offset = offset;
            has_text = strcmp(die_text(type, DW_AT_name), "&str") == 0 ||
                       (die_type(&inner, &inner) && type_is_character(&inner));
        }
    }
    return count == 2 && has_text && view->length_bytes - 1 < sizeof(uint64_t);
}

bool type_is_character(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_base_type && dwarf_bytesize(type) == 1 &&
           strstr(die_text(type, DW_AT_name), "char");
}

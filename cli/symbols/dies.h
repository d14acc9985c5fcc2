// Small questions about DWARF entries. Attributes come through origins and specifications.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a declarator
#define DIE_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die child, *child##_more = dwarf_child(parent, &child) == 0 ? &child : NULL;        \
         child##_more; child##_more = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool die_has(Dwarf_Die *die, unsigned name)
{
    return dwarf_hasattr_integrate(die, name);
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number
                                                                                      : otherwise;
}

// "" if there is none.
static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
    return text ? text : "";
}

// Its type, without typedefs and qualifiers. False for void.
static inline bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type) != 0)
        return false;
    dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
    return true;
}

// The bits of a constant, sign-extended only if its form is signed.
static inline bool die_constant(Dwarf_Die *die, uint64_t *bits)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (!dwarf_attr(die, DW_AT_const_value, &attribute))
        return false;
    if (dwarf_formblock(&attribute, &block) != 0)
        return dwarf_formudata(&attribute, bits) == 0;
    *bits = 0;
    for (size_t i = 0; i < block.length && i < sizeof *bits; i++)
        *bits |= (uint64_t)block.data[i] << 8 * i;
    return block.length <= sizeof *bits;
}

static inline bool die_is_class(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

#include "symbols/variables.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "symbols/debug_info.h"
#include "symbols/dies.h"

enum { DEEPEST = 64 };

// 0 unless it is at one fixed address.
static uint64_t address_of(Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Addr address;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &ops, &count) != 0 ||
        count != 1)
        return 0;
    if (ops->atom == DW_OP_addr)
        return ops->number;
    return dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
                   dwarf_formaddr(&indexed, &address) == 0
               ? address
               : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): to DEEPEST
static void read_scope(struct variables *variables, Dwarf_Die *scope, int depth)
{
    DIE_EACH_CHILD(child, scope)
    {
        int tag = dwarf_tag(&child);
        uint64_t address = tag == DW_TAG_variable ? address_of(&child) : 0;
        if (address) {
            VEC_PUSH(&variables->entries, child);
            map_put(&variables->by_address, address, variables->entries.count);
        }
        if (depth < DEEPEST &&
            (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block))
            read_scope(variables, &child, depth + 1);
    }
}

static bool find_type(struct variables *variables, const struct binary *binary, uint64_t address,
                      Dwarf_Die *type)
{
    Dwarf *dwarf = variables->is_read ? NULL : debug_info_dwarf(binary->debug_info);
    Dwarf_Die unit;
    Dwarf_Die split;
    uint8_t kind;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, &kind, &unit, &split) == 0;)
        read_scope(variables, kind == DW_UT_skeleton && split.addr ? &split : &unit, 0);
    variables->is_read = true;
    uint32_t found = map_get(&variables->by_address, address);
    return found && die_type(&variables->entries.items[found - 1], type);
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

// These two move `type` and `offset` to the part that holds the offset, and append its name.
static bool enter_member(Dwarf_Die *type, uint64_t *offset, string_vec *parts)
{
    DIE_EACH_CHILD(member, type)
    {
        Dwarf_Die inner;
        uint64_t start = die_number(&member, DW_AT_data_member_location, UINT64_MAX);
        if (start > *offset || !die_type(&member, &inner) || *offset - start >= size_of(&inner) ||
            size_of(&inner) == 1) // An empty base shares its place.
            continue;
        if (*die_text(&member, DW_AT_name))
            strings_add(parts, ".%s", die_text(&member, DW_AT_name));
        *type = inner;
        *offset -= start;
        return true;
    }
    return false;
}

static bool enter_element(Dwarf_Die *type, uint64_t *offset, string_vec *parts)
{
    uint64_t stride = size_of(type);
    Dwarf_Die element;
    if (!die_type(type, &element))
        return false;
    DIE_EACH_CHILD(range, type)
    {
        uint64_t count =
            die_number(&range, DW_AT_count, die_number(&range, DW_AT_upper_bound, 0) + 1);
        stride = count ? stride / count : 0;
        if (!stride)
            return false;
        strings_add(parts, "[%" PRIu64 "]", *offset / stride);
        *offset %= stride;
    }
    *type = element;
    return true;
}

char *variables_name(struct variables *variables, const struct binary *binary, uint64_t address,
                     uint64_t size_bytes)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *found =
        dwfl_module_addrinfo(binary->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (!found || offset >= symbol.st_size)
        return NULL;

    // Compilers number a function's static variables, and libraries give theirs versions.
    const char *dot = strrchr(found, '.');
    bool is_numbered = dot && !dot[1 + strspn(dot + 1, "0123456789")];
    AUTO_FREE char *bare =
        string_slice(found, is_numbered ? (size_t)(dot - found) : strcspn(found, "@"));
    AUTO(strings_fini) string_vec parts = {0};
    VEC_PUSH(&parts, demangle(bare, DEMANGLE_SIMPLE));

    Dwarf_Die type;
    bool goes_on =
        symbol.st_size > size_bytes && find_type(variables, binary, address - offset, &type);
    for (int depth = 0; goes_on && depth < DEEPEST && size_of(&type) > size_bytes; depth++)
        goes_on = (dwarf_tag(&type) == DW_TAG_array_type ? enter_element
                                                         : enter_member)(&type, &offset, &parts);
    if (offset)
        strings_add(&parts, "+%#" PRIx64, offset);
    return strings_join(&parts, "");
}

void variables_fini(struct variables *variables)
{
    vec_fini(&variables->entries);
    map_fini(&variables->by_address);
}

#include "symbols/namespaces.h"

#include "base/demangle.h"
#include "base/scopes.h"
#include "symbols/debug_info.h"
#include "symbols/dies.h"

enum { DEEPEST = 64 };

// Entries lie in the order of the tree, so the child that holds one is the last that is not after
// it. Compilers link siblings, which makes that quick.
uint64_t namespaces_around(Dwarf_Die function)
{
    Dwarf_Attribute attribute;
    for (int i = 0; i < DEEPEST; i++)
        if (!dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute),
                               &function) &&
            !dwarf_formref_die(dwarf_attr(&function, DW_AT_specification, &attribute), &function))
            break;
    Dwarf_Die scope;
    if (!dwarf_diecu(&function, &scope, NULL, NULL))
        return 0;
    for (uint64_t count = 1; count < DEEPEST; count++) {
        Dwarf_Die holder = {0};
        DIE_EACH_CHILD(child, &scope)
        {
            if (child.addr > function.addr)
                break;
            holder = child;
        }
        if (!holder.addr || dwarf_tag(&holder) != DW_TAG_namespace)
            return holder.addr ? count : 0;
        scope = holder;
    }
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): to DEEPEST
static bool has_inlined(Dwarf_Die *scope, const char *name, int depth)
{
    DIE_EACH_CHILD(child, scope)
    {
        int tag = dwarf_tag(&child);
        const char *own = tag == DW_TAG_subprogram && die_number(&child, DW_AT_inline, 0) & 1
                              ? die_text(&child, DW_AT_name)
                              : "";
        if ((strncmp(own, name, strlen(name)) == 0 && strchr("<", own[strlen(name)])) ||
            (tag == DW_TAG_namespace && depth < DEEPEST && has_inlined(&child, name, depth + 1)))
            return true;
    }
    return false;
}

bool namespaces_only_inline(const struct binary *binary, const char *whole)
{
    const char *name = strrchr(whole, ':') ? strrchr(whole, ':') + 1 : whole;
    AUTO(vec_fini) symbol_vec symbols = binary_functions(binary);
    VEC_EACH(symbol, &symbols) {
        AUTO_FREE char *own = symbol->name && strstr(symbol->name, name)
                                  ? demangle(symbol->name, DEMANGLE_SIMPLE)
                                  : NULL;
        AUTO_FREE char *bare = own ? demangle_strip_templates(own) : NULL;
        if (bare &&
            (*strchrnul(bare, '.') = 0, strcmp(bare, whole) == 0 || scopes_end_with(bare, whole)))
            return false;
    }
    Dwarf *dwarf = debug_info_dwarf(binary->debug_info);
    Dwarf_Die unit;
    Dwarf_Die split;
    uint8_t kind;
    for (Dwarf_CU *at = NULL;
         *name && dwarf && dwarf_get_units(dwarf, at, &at, NULL, &kind, &unit, &split) == 0;)
        if (has_inlined(kind == DW_UT_skeleton && split.addr ? &split : &unit, name, 0))
            return true;
    return false;
}

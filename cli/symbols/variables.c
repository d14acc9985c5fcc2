#include "symbols/variables.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "symbols/debug_info.h"
#include "symbols/dies.h"
#include "symbols/imports.h"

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

// Files may have different classes of one name.
static void add_class(struct variables *variables, Dwarf_Die *type, const char *name)
{
    uint32_t number = intern_add(&variables->class_names, name);
    if (number == variables->classes.count)
        VEC_PUSH(&variables->classes, *type);
    Dwarf_Die *first = &variables->classes.items[number];
    if (first->addr &&
        (dwarf_bytesize(first) != dwarf_bytesize(type) ||
         die_number(first, DW_AT_decl_line, 0) != die_number(type, DW_AT_decl_line, 0)))
        *first = (Dwarf_Die){0};
}

// `prefix` names the scope, or is NULL inside a function.
// NOLINTNEXTLINE(misc-no-recursion): to DEEPEST
static void read_scope(struct variables *variables, Dwarf_Die *scope, const char *prefix, int depth)
{
    DIE_EACH_CHILD(child, scope)
    {
        int tag = dwarf_tag(&child);
        uint64_t address = tag == DW_TAG_variable ? address_of(&child) : 0;
        if (address) {
            VEC_PUSH(&variables->entries, child);
            map_put(&variables->by_address, address, variables->entries.count);
        }
        bool is_named = prefix && (tag == DW_TAG_namespace || die_is_class(&child));
        AUTO_FREE char *name =
            is_named ? string_format("%s%s::", prefix, die_text(&child, DW_AT_name)) : NULL;
        if (name && die_is_class(&child) && !dwarf_hasattr(&child, DW_AT_declaration))
            add_class(variables, &child, name);
        if (depth < DEEPEST && (name || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                                tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block))
            read_scope(variables, &child, name, depth + 1);
    }
}

static void read_all(struct variables *variables, const struct binary *binary)
{
    Dwarf *dwarf = variables->is_read ? NULL : debug_info_dwarf(binary->debug_info);
    Dwarf_Die unit;
    Dwarf_Die split;
    uint8_t kind;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, &kind, &unit, &split) == 0;)
        read_scope(variables, kind == DW_UT_skeleton && split.addr ? &split : &unit, "", 0);
    variables->is_read = true;
}

static bool find_type(struct variables *variables, const struct binary *binary, uint64_t address,
                      Dwarf_Die *type)
{
    read_all(variables, binary);
    uint32_t found = map_get(&variables->by_address, address);
    return found && die_type(&variables->entries.items[found - 1], type);
}

bool variables_complete_type(struct variables *variables, const struct binary *binary,
                             Dwarf_Die *type)
{
    if (!die_is_class(type) || !dwarf_hasattr(type, DW_AT_declaration))
        return true;
    read_all(variables, binary);
    AUTO_FREE Dwarf_Die *scopes = NULL;
    AUTO(strings_fini) string_vec parts = {0};
    for (int i = dwarf_getscopes_die(type, &scopes) - 1; i-- > 0;)
        strings_add(&parts, "%s::", die_text(&scopes[i], DW_AT_name));
    AUTO_FREE char *name = strings_join(&parts, "");
    uint32_t number;
    if (!intern_find(&variables->class_names, name, &number) ||
        !variables->classes.items[number].addr)
        return false;
    *type = variables->classes.items[number];
    return true;
}

COMPARATOR(compare_symbols, struct symbol)
{
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->rank, a->rank);
}

// Of aliases, the one with the fewest underscores before it comes last.
static void read_symbols(struct variables *variables, const struct binary *binary)
{
    if (variables->has_symbols)
        return;
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &entry, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF &&
            entry.st_size)
            VEC_PUSH(&variables->symbols, {.address = address,
                                           .size_bytes = entry.st_size,
                                           .name = name,
                                           .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                                           .rank = strspn(name, "_")});
    }
    VEC_SORT(&variables->symbols, compare_symbols, NULL);
    variables->imports = imports_collect(binary);
    variables->has_symbols = true;
}

// Compilers number a function's static variables, and libraries give theirs versions.
static char *plain_name(const char *symbol)
{
    const char *dot = strrchr(symbol, '.');
    bool is_numbered = dot && !dot[1 + strspn(dot + 1, "0123456789")];
    AUTO_FREE char *bare =
        string_slice(symbol, is_numbered ? (size_t)(dot - symbol) : strcspn(symbol, "@"));
    AUTO_FREE char *name = demangle(bare, DEMANGLE_SIMPLE);
    return demangle_drop_tags(name);
}

// A definition takes the place of a declaration.
// NOLINTNEXTLINE(misc-no-recursion): to DEEPEST
static void search_scope(Dwarf_Die *scope, const char *name, Dwarf_Die *found, int depth)
{
    DIE_EACH_CHILD(child, scope)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable && strcmp(die_text(&child, DW_AT_name), name) == 0 &&
            (!found->addr || !address_of(found)) &&
            (address_of(&child) || die_has(&child, DW_AT_external)))
            *found = child;
        else if (depth < DEEPEST && (tag == DW_TAG_namespace || tag == DW_TAG_module))
            search_scope(&child, name, found, depth + 1);
    }
}

static bool is_called(const struct symbol *symbol, const char *name, const char *last_part)
{
    AUTO_FREE char *own = strstr(symbol->name, last_part) ? plain_name(symbol->name) : NULL;
    return own && strcmp(own, name) == 0;
}

// A library's own variable may have been copied into the program, or be another library's.
struct error *variables_find(struct variables *variables, const struct binary *binary,
                             Dwarf_Die *function, const char *name, struct global *global)
{
    Dwarf_Die unit;
    Dwarf_Die found = {0};
    search_scope(function, name, &found, 0);
    if (!found.addr && dwarf_diecu(function, &unit, NULL, NULL))
        search_scope(&unit, name, &found, 0);
    *global = (struct global){.address = found.addr ? address_of(&found) : 0};
    const char *linkage = found.addr ? die_text(&found, DW_AT_linkage_name) : "";
    AUTO_FREE char *full = plain_name(*linkage ? linkage : name);
    const char *last_part = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;

    read_symbols(variables, binary);
    uint64_t described = global->address;
    VEC_EACH(symbol, &variables->symbols) {
        if (described || !is_called(symbol, full, last_part) ||
            (found.addr && symbol->is_local && global->address))
            continue;
        if (global->address && global->address != symbol->address && !found.addr)
            return error_new("several globals are called '%s', and this file knows none of them",
                             name);
        global->address = symbol->address;
    }
    if (!(found.addr
              ? die_type(&found, &global->type)
              : global->address && find_type(variables, binary, global->address, &global->type)))
        global->type = (Dwarf_Die){0};
    VEC_EACH(import, &variables->imports)
        if ((!found.addr || die_has(&found, DW_AT_external)) && global->type.addr &&
            is_called(import, full, last_part))
            *global = (struct global){import->address, true, global->type};
    if (global->address && !global->is_indirect && !binary_segment_address(binary, PT_INTERP) &&
        exports_find(binary, *linkage ? linkage : name, &(GElf_Sym){0}))
        return error_new("the program may have its own copy of '%s', which this library never asks "
                         "the loader for",
                         name);
    return found.addr && !global->address
               ? error_new("'%s' has no one address: it is thread-local, or was optimised away",
                           name)
               : NULL;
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
    read_symbols(variables, binary);
    const symbol_vec *symbols = &variables->symbols;
    size_t after = PARTITION_POINT(i, 0, symbols->count, symbols->items[i].address <= address);
    const struct symbol *symbol = after ? &symbols->items[after - 1] : NULL;
    if (!symbol_holds(symbol, address))
        return NULL;
    uint64_t offset = address - symbol->address;
    AUTO(strings_fini) string_vec parts = {0};
    VEC_PUSH(&parts, plain_name(symbol->name));
    Dwarf_Die type;
    bool goes_on = (offset || symbol->size_bytes > size_bytes) &&
                   find_type(variables, binary, address - offset, &type);
    for (int depth = 0; goes_on && depth < DEEPEST && (offset || size_of(&type) > size_bytes);
         depth++)
        goes_on = (dwarf_tag(&type) == DW_TAG_array_type ? enter_element
                                                         : enter_member)(&type, &offset, &parts);
    if (offset)
        strings_add(&parts, "+%#" PRIx64, offset);
    return strings_join(&parts, "");
}

const char *variables_name_pointer(struct variables *variables, const struct binary *binary,
                                   const symbol_vec *functions, uint64_t address,
                                   uint32_t size_bytes)
{
    enum { MOST_NAMES = 1 << 16 };
    uint64_t key = address ^ (uint64_t)size_bytes << 40;
    uint32_t found = map_get(&variables->pointers, key);
    if (found)
        return variables->pointer_names.items[found - 1];
    if (variables->pointer_names.count == MOST_NAMES) {
        map_fini(&variables->pointers);
        strings_fini(&variables->pointer_names);
    }
    const struct symbol *function = symbols_find(functions, address);
    VEC_PUSH(&variables->pointer_names, function && function->name && function->address == address
                                            ? plain_name(function->name)
                                            : variables_name(variables, binary, address,
                                                             size_bytes ? size_bytes : UINT64_MAX));
    map_put(&variables->pointers, key, variables->pointer_names.count);
    return VEC_LAST(&variables->pointer_names);
}

void variables_fini(struct variables *variables)
{
    map_fini(&variables->pointers);
    strings_fini(&variables->pointer_names);
    vec_fini(&variables->entries);
    map_fini(&variables->by_address);
    intern_fini(&variables->class_names);
    vec_fini(&variables->classes);
    vec_fini(&variables->symbols);
    vec_fini(&variables->imports);
}

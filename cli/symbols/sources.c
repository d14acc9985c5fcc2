#include "symbols/sources.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>

#include "base/demangle.h"
#include "base/map.h"
#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/dies.h"
#include "symbols/instructions.h"
#include "symbols/namespaces.h"

struct unit {
    Dwarf_Die die;
    bool read;
    bool is_skeleton; // Its split unit was not found.
};

struct unit_range {
    uint64_t start;
    uint64_t end;
    size_t unit;
};

struct sources {
    const struct binary *binary;
    VEC(struct unit) units;
    VEC(struct unit_range) ranges; // Sorted. clang writes no .debug_aranges to do this job.
    VEC(Dwarf_Die) functions;
    struct map by_address; // To an index in `functions`, plus one.
    bool is_surveyed;      // For advice, which needs the next two.
    bool is_rust;
    bool has_rust_types;
};

static int compare_ranges(const void *left, const void *right, UNUSED void *unused)
{
    return COMPARE(((const struct unit_range *)left)->start,
                   ((const struct unit_range *)right)->start);
}

struct sources *sources_new(const struct binary *binary)
{
    struct sources *sources = NEW(struct sources);
    sources->binary = binary;
    Dwarf *dwarf = debug_info_dwarf(binary->debug_info);
    Dwarf_Die die;
    Dwarf_Die split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;) {
        Dwarf_Addr base;
        Dwarf_Addr start;
        Dwarf_Addr end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (start >= binary->code_start) // The linker points discarded code at 0.
                VEC_PUSH(&sources->ranges,
                         {.start = start, .end = end, .unit = sources->units.count});
        VEC_PUSH(&sources->units, {.die = type == DW_UT_skeleton && split.addr ? split : die,
                                   .is_skeleton = type == DW_UT_skeleton && !split.addr});
    }
    VEC_SORT(&sources->ranges, compare_ranges, NULL);
    return sources;
}

void sources_free(struct sources *sources)
{
    if (!sources)
        return;
    vec_fini(&sources->units);
    vec_fini(&sources->ranges);
    vec_fini(&sources->functions);
    map_fini(&sources->by_address);
    free(sources);
}

static int add_function(Dwarf_Die *die, void *opaque)
{
    struct sources *sources = opaque;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        VEC_PUSH(&sources->functions, *die);
        map_put(&sources->by_address, start, sources->functions.count);
    }
    return DWARF_CB_OK;
}

static struct unit *find_unit(const struct sources *sources, uint64_t address)
{
    size_t after =
        PARTITION_POINT(i, 0, sources->ranges.count, sources->ranges.items[i].start <= address);
    const struct unit_range *range = after ? &sources->ranges.items[after - 1] : NULL;
    return range && address < range->end ? &sources->units.items[range->unit] : NULL;
}

// Not dwarf_decl_file(): older ones take file 0 for none, though DWARF 5 makes it the main file.
static const char *file_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static struct unit *read_unit(struct sources *sources, uint64_t address)
{
    struct unit *unit = find_unit(sources, address);
    if (unit && !unit->read) {
        dwarf_getfuncs(&unit->die, add_function, sources, 0);
        unit->read = true;
    }
    return unit;
}

static char *complete_path(struct unit *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory =
        dwarf_formstring(dwarf_attr_integrate(&unit->die, DW_AT_comp_dir, &attribute));
    bool complete = file[0] == '/' || !directory || directory[0] != '/';
    return complete ? string_copy(file) : string_format("%s/%s", directory, file);
}

char *sources_find(struct sources *sources, uint64_t address, uint64_t *line)
{
    address = instructions_described_start(sources->binary, address);
    struct unit *unit = read_unit(sources, address);
    if (!unit)
        return NULL;
    uint32_t found = map_get(&sources->by_address, address);
    Dwarf_Die *function = found ? &sources->functions.items[found - 1] : NULL;
    int number = 0;
    const char *file = function && dwarf_decl_line(function, &number) == 0
                           ? file_of(function, DW_AT_decl_file)
                           : NULL;
    if (!file) { // Lambdas and generated functions have only the line table.
        Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
        file = dwarf_lineno(row, &number) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
    }
    if (!file)
        return NULL;
    *line = MAX(number, 0);
    return complete_path(unit, file);
}

bool sources_function(struct sources *sources, uint64_t address, Dwarf_Die *function)
{
    address = instructions_described_start(sources->binary, address);
    uint32_t found = read_unit(sources, address) ? map_get(&sources->by_address, address) : 0;
    if (found)
        *function = sources->functions.items[found - 1];
    return found;
}

void sources_describe(struct sources *sources, struct function_record *function)
{
    function->file = sources_find(sources, function->address, &function->line);
    Dwarf_Die entry;
    Dwarf_Die unit;
    if (!function->symbol || !sources_function(sources, function->address, &entry) ||
        !dwarf_diecu(&entry, &unit, NULL, NULL))
        return;
    const char *name = die_text(&entry, DW_AT_name);
    if (dwarf_srclang(&unit) == DW_LANG_Rust ? strchr(name, '<')
        : strstr(die_text(&unit, DW_AT_producer), "Fortran") && !strchr(function->symbol, '.')
            ? name
            : NULL)
        function->source_name = (char *)name;
    else if (strncmp(function->symbol, "_Z", 2) == 0 && dwarf_srclang(&unit) != DW_LANG_Rust)
        function->namespaces = namespaces_around(entry);
}

// gcc gives a C++ function that is local to its file no linkage name.
static bool is_named_by(Dwarf_Die *function, const char *symbol)
{
    AUTO_FREE char *bare = string_slice(symbol, strcspn(symbol, "@"));
    const char *linkage = die_text(function, DW_AT_linkage_name);
    linkage = *linkage ? linkage : die_text(function, DW_AT_MIPS_linkage_name);
    AUTO_FREE char *name = demangle(bare, *linkage ? DEMANGLE_FULL : DEMANGLE_SIMPLE);
    // The variants of a constructor differ only when mangled.
    AUTO_FREE char *own =
        demangle(*linkage ? linkage : die_text(function, DW_AT_name), DEMANGLE_FULL);
    size_t start = strlen(name) - MIN(strlen(own), strlen(name));
    return *own && strcmp(name + start, own) == 0 &&
           (!start || (!*linkage && name[start - 1] == ':'));
}

// libc defines `malloc` as `__libc_malloc`, which is not what anyone calls it.
static bool is_internal_name_of(const char *alias, const char *symbol)
{
    return (strncmp(alias, "__", 2) == 0 || strncmp(alias, "_IO_", 4) == 0) &&
           strspn(alias, "_") >= strspn(symbol, "_");
}

char *sources_choose_alias(struct sources *sources, const struct function_record *function)
{
    Dwarf_Die entry;
    if (!function->aliases || function->kind != FUNCTION_CODE ||
        !sources_function(sources, function->address, &entry) ||
        is_named_by(&entry, function->symbol))
        return NULL;
    AUTO(strings_fini) string_vec names = strings_split(function->aliases, "\n");
    VEC_EACH(name, &names)
        if (!is_internal_name_of(*name, function->symbol) && is_named_by(&entry, *name))
            return TAKE(*name);
    return NULL;
}

bool sources_unit_has_types(Dwarf_Die *unit)
{
    DIE_EACH_CHILD(child, unit)
    if (dwarf_tag(&child) == DW_TAG_base_type || dwarf_tag(&child) == DW_TAG_pointer_type)
        return true;
    return false;
}

// Every Rust program has the standard library's units, which are built under /rustc.
static bool has_own_rust_types(const struct sources *sources)
{
    VEC_EACH(unit, &sources->units)
        if (dwarf_srclang(&unit->die) == DW_LANG_Rust &&
            strncmp(die_text(&unit->die, DW_AT_comp_dir), "/rustc/", strlen("/rustc/")) != 0 &&
            sources_unit_has_types(&unit->die))
            return true;
    return false;
}

char *sources_advice(struct sources *sources, uint64_t address, const char *symbol)
{
    struct debug_info *info = sources->binary->debug_info;
    char *obstacle = debug_info_obstacle(info);
    if (obstacle)
        return obstacle;
    struct unit *unit = find_unit(sources, address);
    if (unit && unit->is_skeleton)
        return debug_info_split_obstacle(info, &unit->die);
    if (unit && dwarf_srclang(&unit->die) == DW_LANG_Mips_Assembler)
        return string_copy("assembly has none");
    if (!sources->is_surveyed) {
        sources->is_surveyed = true;
        sources->is_rust = binary_is_rust(sources->binary);
        sources->has_rust_types = has_own_rust_types(sources);
    }
    bool is_mangled = symbol && strncmp(symbol, "_Z", 2) == 0;
    bool is_rust =
        (symbol && demangle_is_rust(symbol)) ||
        (unit ? dwarf_srclang(&unit->die) == DW_LANG_Rust : sources->is_rust && !is_mangled);
    if (!is_rust)
        return NULL;
    return string_copy(sources->has_rust_types
                           ? "Rust's standard library and start-up code come without it"
                           : "use 'rustc -g', or set debug = true in Cargo's profile");
}

static void add_inlined(Dwarf_Die *scope, string_vec *inlined)
{
    const char *name = die_text(scope, DW_AT_name);
    VEC_PUSH(inlined, string_copy(*name ? name : "?"));
}

// Moves to the child scope that holds an address. False if none does.
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    DIE_EACH_CHILD(child, scope)
    {
        if (dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

char *sources_locate(struct sources *sources, uint64_t start, uint64_t address, uint64_t *line,
                     string_vec *inlined)
{
    struct unit *unit = read_unit(sources, address);
    if (!unit)
        return NULL;
    uint32_t found =
        map_get(&sources->by_address, instructions_described_start(sources->binary, start));
    for (Dwarf_Die scope = found ? sources->functions.items[found - 1] : unit->die;
         enter_scope(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            add_inlined(&scope, inlined);
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int number = 0;
    const char *file = dwarf_lineno(row, &number) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
    *line = MAX(number, 0);
    return file ? complete_path(unit, file) : NULL;
}

static bool is_own_file(const char *file)
{
    return file && !text_prefix_size(file, (const char *const[]){"/usr/", "/rustc/", NULL}) &&
           !strstr(file, "/include/c++/");
}

char *sources_own_line(struct sources *sources, uint64_t start, uint64_t address, uint64_t *line)
{
    AUTO(strings_fini) string_vec inlined = {0};
    char *own = sources_locate(sources, start, address, line, &inlined);
    Dwarf_Die scope;
    if (is_own_file(own) || !sources_function(sources, start, &scope))
        return own;
    while (enter_scope(&scope, address)) {
        const char *file = file_of(&scope, DW_AT_call_file);
        if (is_own_file(file)) {
            free(own);
            own = string_copy(file);
            *line = die_number(&scope, DW_AT_call_line, 0);
        }
    }
    return own;
}

source_place_vec sources_places(struct sources *sources, uint64_t start, uint64_t address)
{
    source_place_vec places = {0};
    AUTO(strings_fini) string_vec inlined = {0};
    struct source_place last = {.function = ""};
    last.file = sources_locate(sources, start, address, &last.line, &inlined);
    Dwarf_Die scope;
    if (!last.file)
        return places;
    for (bool has_scope = sources_function(sources, start, &scope);
         has_scope && enter_scope(&scope, address);) {
        const char *file = dwarf_tag(&scope) == DW_TAG_inlined_subroutine
                               ? file_of(&scope, DW_AT_call_file)
                               : NULL;
        if (!file)
            continue;
        VEC_PUSH(&places, {last.function, complete_path(find_unit(sources, address), file),
                           die_number(&scope, DW_AT_call_line, 0)});
        last.function = die_text(&scope, DW_AT_name);
    }
    VEC_PUSH(&places, last);
    return places;
}

void source_places_drop(source_place_vec *places, size_t index)
{
    free(places->items[index].file);
    memmove(places->items + index, places->items + index + 1,
            (--places->count - index) * sizeof *places->items);
}

void source_places_fini(source_place_vec *places)
{
    VEC_EACH(place, places)
        free(place->file);
    vec_fini(places);
}

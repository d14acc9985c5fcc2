#include "symbols/sources.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "base/map.h"
#include "symbols/dies.h"

struct unit {
    Dwarf_Die die;
    bool read;
};

struct unit_range {
    uint64_t start;
    uint64_t end;
    size_t unit;
};

struct sources {
    VEC(struct unit) units;
    VEC(struct unit_range) ranges; // Sorted. clang writes no .debug_aranges to do this job.
    VEC(Dwarf_Die) functions;
    struct map by_address; // To an index in `functions`, plus one.
};

static int compare_ranges(const void *left, const void *right, UNUSED void *unused)
{
    return COMPARE(((const struct unit_range *)left)->start,
                   ((const struct unit_range *)right)->start);
}

struct sources *sources_new(const struct binary *binary)
{
    struct sources *sources = NEW(struct sources);
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(binary->module, &bias);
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
        VEC_PUSH(&sources->units, {type == DW_UT_skeleton && split.addr ? split : die, false});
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
static const char *declaring_file(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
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
    struct unit *unit = read_unit(sources, address);
    if (!unit)
        return NULL;
    uint32_t found = map_get(&sources->by_address, address);
    Dwarf_Die *function = found ? &sources->functions.items[found - 1] : NULL;
    int number = 0;
    const char *file =
        function && dwarf_decl_line(function, &number) == 0 ? declaring_file(function) : NULL;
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
    uint32_t found = read_unit(sources, address) ? map_get(&sources->by_address, address) : 0;
    if (found)
        *function = sources->functions.items[found - 1];
    return found;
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
    uint32_t found = map_get(&sources->by_address, start);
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

#include "record/libcalls.h"

#include <fnmatch.h>

#include "symbols/imports.h"
#include "symbols/instructions.h"

struct export_table {
    struct code_module *module;
    symbol_vec symbols;
    struct intern names;
    id_vec indexes; // Of each name's symbol.
};

// Each image of one program, among the same libraries, gets the same answer.
struct finding {
    const struct code_module *module;
    module_vec loaded;
    struct extent extent;
};

// The tracer's own, and those of the start-up code, which are outside every function.
static const char *const ignored[] = {
    "*mcount",
    "__fentry__",
    "__return__",
    "__cyg_profile_func_*",
    "__monstartup",
    "_mcleanup",
    "__libc_start_main",
    "__cxa_finalize",
    "__gmon_start__",
    "__tls_get_addr",
    "__asan_*",
    "__sanitizer_*",
    NULL,
};

// These return twice or never, or look at their return address, which must then be left alone.
static const char *const entered_only[] = {
    "*setjmp",     "*longjmp",        "__longjmp_chk", "*vfork",    "[gs]etcontext",
    "swapcontext", "*clone",          "dlopen",        "dlmopen",   "dlsym",
    "dlvsym",      "dl_iterate_phdr", "backtrace",     "_Unwind_*", "_U*x86_64_*",
    "unw_*",       "__cxa_throw",     "__cxa_rethrow", "syscall",   NULL,
};

static bool is_among(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

void libcalls_fini(struct libcalls *libcalls)
{
    VEC_EACH(table, &libcalls->exports) {
        vec_fini(&table->symbols);
        vec_fini(&table->indexes);
        intern_fini(&table->names);
    }
    VEC_EACH(finding, &libcalls->findings)
        vec_fini(&finding->loaded);
    vec_fini(&libcalls->exports);
    vec_fini(&libcalls->findings);
    map_fini(&libcalls->functions);
}

static const struct export_table *exports_of(struct libcalls *libcalls, struct code_module *module)
{
    VEC_EACH(table, &libcalls->exports)
        if (table->module == module)
            return table;
    struct export_table table = {module, .symbols = exports_collect(module->binary)};
    VEC_EACH(symbol, &table.symbols)
        if (intern_add(&table.names, symbol->name) == table.indexes.count)
            VEC_PUSH(&table.indexes, symbol - table.symbols.items);
    VEC_PUSH(&libcalls->exports, table);
    return &VEC_LAST(&libcalls->exports);
}

// 0 if calls of it are not to be redirected: a library with hooks reports its own functions.
static uint32_t function_for(struct libcalls *libcalls, struct catalog *catalog,
                             const module_vec *loaded, const struct code_module *caller,
                             const char *name)
{
    if (is_among(name, ignored))
        return 0;
    VEC_EACH(module, loaded) {
        const struct export_table *table = exports_of(libcalls, *module);
        uint32_t number = 0;
        if (!intern_find(&table->names, name, &number))
            continue;
        if (*module == caller || (*module)->hooks)
            return 0;
        const struct symbol *symbol = &table->symbols.items[table->indexes.items[number]];
        uint64_t key = map_pair(table - libcalls->exports.items, number);
        uint32_t id = map_get(&libcalls->functions, key);
        if (!id)
            id = catalog_add(catalog,
                             (struct code_function){*module, symbol->address, symbol->size_bytes,
                                                    symbol->name, FUNCTION_IMPORTED});
        if (id && is_among(name, entered_only))
            catalog->rules.actions.items[id] |= ACTION_ENTRY_ONLY;
        if (id)
            map_put(&libcalls->functions, key, id);
        return id;
    }
    return 0;
}

static int compare_slots(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(((const struct branch *)a)->slot, ((const struct branch *)b)->slot);
}

static struct extent find(struct libcalls *libcalls, struct catalog *catalog,
                          const module_vec *loaded, const struct code_module *module)
{
    AUTO(vec_fini) symbol_vec imports = imports_collect(module->binary);
    AUTO(vec_fini) branch_vec branches = instructions_through(module->binary, &imports);
    VEC_SORT(&branches, compare_slots, NULL);
    AUTO(vec_fini) VEC(struct redirection) all = {0};
    uint32_t id = 0;
    VEC_EACH(it, &branches) {
        if (it == branches.items || it->slot != it[-1].slot)
            id = function_for(libcalls, catalog, loaded, module,
                              symbols_find(&imports, it->slot)->name);
        if (id)
            VEC_PUSH(&all, {it->operand, it->slot, id, catalog->rules.actions.items[id]});
    }
    if (!all.count)
        return (struct extent){0};
    struct extent extent =
        arena_take(catalog->arena, sizeof(struct redirections) + all.count * sizeof *all.items);
    if (!extent.size_bytes) {
        catalog->arena->session->lost[RUNTIME_LOST_LIBCALLS] += all.count;
        return extent;
    }
    struct redirections *shared = (struct redirections *)(catalog->arena->base + extent.offset);
    shared->count = all.count;
    memcpy(shared->items, all.items, all.count * sizeof *all.items);
    return extent;
}

struct extent libcalls_find(struct libcalls *libcalls, struct catalog *catalog,
                            const module_vec *loaded, const struct code_module *module)
{
    VEC_EACH(it, &libcalls->findings)
        if (it->module == module && it->loaded.count == loaded->count && loaded->count &&
            memcmp(it->loaded.items, loaded->items, loaded->count * VEC_ITEM_SIZE(loaded)) == 0)
            return it->extent;
    struct finding finding = {module, *loaded, find(libcalls, catalog, loaded, module)};
    VEC_UNSHARE(&finding.loaded);
    VEC_PUSH(&libcalls->findings, finding);
    return finding.extent;
}

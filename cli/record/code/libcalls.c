#include "record/code/libcalls.h"

#include "base/demangle.h"
#include "base/text.h"
#include "record/code/denylist.h"
#include "symbols/imports.h"
#include "symbols/instructions.h"

struct export_table {
    struct code_module *module;
    symbol_vec symbols;
    struct intern names;
    symbol_vec imports; // These two are read only for a caller.
    branch_vec branches;
    id_vec indexes; // Of each name's symbol.
};

// Each process of one program, among the same libraries, gets the same answer.
struct finding {
    const struct code_module *module;
    module_vec loaded;
    struct extent extent;
};

void libcalls_fini(struct libcalls *libcalls)
{
    VEC_EACH(table, &libcalls->exports) {
        vec_fini(&table->symbols);
        vec_fini(&table->imports);
        vec_fini(&table->branches);
        vec_fini(&table->indexes);
        intern_fini(&table->names);
    }
    VEC_EACH(finding, &libcalls->findings)
        vec_fini(&finding->loaded);
    vec_fini(&libcalls->exports);
    vec_fini(&libcalls->findings);
    map_fini(&libcalls->functions);
}

static struct export_table *exports_of(struct libcalls *libcalls, struct code_module *module)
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

static const char *aliases_of(const struct code_module *module, const struct symbol *export)
{
    const struct symbol *found = symbols_find(&module->symbols, export->address);
    return found && symbol_has_name(found, export->name) ? found->aliases : NULL;
}

// 0 if calls of it are not to be redirected: a library with hooks reports its own functions.
static uint32_t function_for(struct libcalls *libcalls, struct code_map *code_map,
                             const module_vec *loaded, const struct code_module *caller,
                             const char *name)
{
    if (denylist_has(name) || (code_map->follows_waits && denylist_is_followed(name)))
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
            id = code_map_add(code_map,
                              (struct code_function){.module = *module,
                                                     .address = symbol->address,
                                                     .size_bytes = symbol->size_bytes,
                                                     .symbol = symbol->name,
                                                     .kind = FUNCTION_IMPORTED,
                                                     .aliases = aliases_of(*module, symbol)});

        if (id)
            map_put(&libcalls->functions, key, id);
        return id;
    }
    return 0;
}

static int compare_slots(const void *a, const void *b, UNUSED void *unused)
{
    return COMPARE(((const struct branch *)a)->got_slot, ((const struct branch *)b)->got_slot);
}

// libgcc tests this function's address to learn whether there are threads, and calls nothing by it.
#define THREADS_PROBE "__pthread_key_create"

static void note_escaped(struct notes *notes, const char *path, const string_vec *symbols)
{
    enum { MOST_NAMES = 4 };
    AUTO(strings_fini) string_vec names = {0};
    for (size_t i = 0; i < MIN(symbols->count, MOST_NAMES); i++)
        VEC_PUSH(&names, demangle(symbols->items[i], DEMANGLE_SIMPLE));
    AUTO_FREE char *list = strings_join(&names, ", ");
    if (names.count)
        notes_add(notes, 0,
                  "'%s' takes the address of %s%s; calls through those pointers are not traced",
                  path_base(path), list, symbols->count > MOST_NAMES ? " and more" : "");
}

void libcalls_study(struct libcalls *libcalls, struct code_module *module, bool is_caller)
{
    struct export_table *table = exports_of(libcalls, module);
    if (!is_caller || table->imports.count)
        return;
    table->imports = imports_collect(module->binary);
    table->branches = instructions_through(module->binary, &table->imports);
    VEC_SORT(&table->branches, compare_slots, NULL);
}

static struct extent find(struct libcalls *libcalls, struct code_map *code_map,
                          const module_vec *loaded, struct code_module *module)
{
    libcalls_study(libcalls, module, true);
    symbol_vec imports = exports_of(libcalls, module)->imports;
    branch_vec branches = exports_of(libcalls, module)->branches;
    AUTO(vec_fini) VEC(struct redirection) all = {0};
    AUTO(intern_fini) struct intern escaped = {0};
    uint32_t id = 0;
    VEC_EACH(it, &branches) {
        if (it == branches.items || it->got_slot != it[-1].got_slot)
            id = function_for(libcalls, code_map, loaded, module,
                              symbols_find(&imports, it->got_slot)->name);
        if (id && !it->escapes)
            VEC_PUSH(&all, {.operand = it->operand,
                            .got_slot = it->got_slot,
                            .function = id,
                            .action = code_map->rules.actions.items[id]});
        else if (id && strcmp(code_map->functions.items[id].symbol, THREADS_PROBE) != 0)
            intern_add(&escaped, code_map->functions.items[id].symbol);
    }
    note_escaped(code_map->notes, module->path, &escaped.strings);
    struct extent extent = shm_put_list(code_map->shm, all.items, all.count, sizeof *all.items);
    if (!extent.size_bytes)
        code_map->shm->session->lost[RUNTIME_LOST_LIBCALLS] += all.count;
    return extent;
}

struct extent libcalls_find(struct libcalls *libcalls, struct code_map *code_map,
                            const module_vec *loaded, struct code_module *module)
{
    VEC_EACH(it, &libcalls->findings)
        if (it->module == module && it->loaded.count == loaded->count && loaded->count &&
            memcmp(it->loaded.items, loaded->items, loaded->count * VEC_ITEM_SIZE(loaded)) == 0)
            return it->extent;
    struct finding finding = {
        .module = module, .loaded = *loaded, .extent = find(libcalls, code_map, loaded, module)};
    VEC_UNSHARE(&finding.loaded);
    VEC_PUSH(&libcalls->findings, finding);
    return finding.extent;
}

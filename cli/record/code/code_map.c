#include "record/code/code_map.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "record/values/probe_arguments.h"
#include "symbols/debug_info.h"
#include "symbols/imports.h"
#include "symbols/inspect.h"
#include "symbols/libraries.h"
#include "symbols/namespaces.h"
#include "symbols/return_slots.h"
#include "symbols/sources.h"

static string_vec list_symbols(const void *map)
{
    string_vec symbols = {0};
    VEC_EACH(module, &((const struct code_map *)map)->modules) {
        AUTO(vec_fini)
        symbol_vec imports =
            (*module)->binary ? imports_collect((*module)->binary) : (symbol_vec){0};
        for (int is_import = 0; is_import < 2; is_import++)
            VEC_EACH(symbol, is_import ? &imports : &(*module)->symbols)
                VEC_PUSH(&symbols, (char *)symbol->name);
    }
    return symbols;
}

// With those that the program is about to load.
static string_vec list_modules(const void *opaque)
{
    const struct code_map *map = opaque;
    string_vec paths = {0};
    AUTO(strings_fini) string_vec missing = {0};
    libraries_list(map->program, &(struct library_search){0}, &paths, &missing);
    VEC_PUSH(&paths, string_copy(map->program));
    VEC_EACH(module, &map->modules)
        VEC_PUSH(&paths, string_copy((*module)->path));
    return paths;
}

static bool is_inlined(const void *map, const char *name)
{
    VEC_EACH(module, &((const struct code_map *)map)->modules)
        if ((*module)->binary && !path_is_systems((*module)->path) &&
            namespaces_only_inline((*module)->binary, name))
            return true;
    return false;
}

struct catalog code_map_catalog(const struct code_map *map)
{
    return (struct catalog){
        .symbols = list_symbols, .modules = list_modules, .is_inlined = is_inlined, .context = map};
}

struct error *code_map_init(struct code_map *map, const struct record_config *config,
                            const char *program, struct shm *shm, struct notes *notes)
{
    struct filter_options own = config->filters;
    own.catalog = code_map_catalog(map);
    const struct filter_options *filters = &own;
    const struct record_options *options = &config->options;
    *map = (struct code_map){
        .program = program,
        .shm = shm,
        .notes = notes,
        .writer = notes->writer,
        .filters_by_location = filters->locations.count > 0,
        .follows_waits = options->follows_waits,
        .keeps_callsites = filters->callsites,
        .common_action = config->counts_only ? ACTION_COUNT_ARC : 0,
    };
    VEC_RESIZE(&map->functions, 1);
    VEC_RESIZE(&map->trace_ids, 1);
    VEC_RESIZE(&map->enter_ops, 1);
    VEC_EACH(directory, &options->debug_directories)
        debug_info_add_directory(*directory);
    if (options->downloads)
        TRY(error_within(debug_info_allow_downloads(), "--debuginfod"));
    TRY(error_within(
        selector_new_for(filters, options->count_in.items, options->count_in.count, &map->count_in),
        "--count-in"));
    TRY(filter_rules_init(&map->rules, filters));
    TRY(argspecs_init(&map->argspecs, &options->values, filters, &map->rules.triggers));
    return patcher_init(&map->patcher, &options->patches, filters, program);
}

void code_map_fini(struct code_map *map)
{
    VEC_EACH(entry, &map->modules) {
        struct code_module *module = *entry;
        sources_free(module->sources);
        variables_fini(&module->variables);
        binary_drop(&module->binary);
        map_fini(&module->strays);
        vec_fini(&module->symbols);
        vec_fini(&module->hook_calls);
        sdt_sites_fini(&module->probes);
        free(module->path);
        free(module);
    }
    VEC_EACH(function, &map->functions) {
        if (function->callsite) {
            free(function->callsite->file);
            free(function->callsite->text);
        }
        free((void *)function->callsite);
    }
    intern_fini(&map->callsite_keys);
    vec_fini(&map->callsite_ids);
    vec_fini(&map->originals);
    patcher_fini(&map->patcher);
    argspecs_fini(&map->argspecs);
    intern_fini(&map->names);
    vec_fini(&map->named_ids);
    selector_drop(&map->count_in);
    filter_rules_fini(&map->rules);
    vec_fini(&map->modules);
    vec_fini(&map->functions);
    vec_fini(&map->trace_ids);
    vec_fini(&map->enter_ops);
}

struct function_record code_map_describe(const struct code_function *function)
{
    return (struct function_record){
        .module = function->module->trace_id,
        .address = function->address,
        .size_bytes = function->size_bytes,
        .symbol = (char *)function->symbol,
        .kind = function->kind,
        .aliases = (char *)function->aliases,
        .is_followed = function->is_followed,
    };
}

struct sources *code_map_sources(struct code_module *module)
{
    if (!module->sources && module->binary)
        module->sources = sources_new(module->binary);
    return module->sources;
}

// The caller frees the record's `file`.
static struct function_record describe(const struct code_function *function, bool with_source)
{
    struct function_record record = code_map_describe(function);
    if (with_source && !function->probe && code_map_sources(function->module))
        sources_describe(function->module->sources, &record);
    return record;
}

static void log_action(const struct function_record *function, unsigned action)
{
    static const char *const names[] = {"included", "excluded",     "hidden", "a goal",
                                        "counters", "only counted", "values", "entry only"};
    AUTO(vec_fini) string_vec set = {0};
    for (size_t bit = 0; bit < COUNT_OF(names); bit++)
        if (action >> bit & 1)
            VEC_PUSH(&set, (char *)names[bit]);
    AUTO_FREE char *text = strings_join(&set, ", ");
    say("function %s: %s", function->symbol ? function->symbol : "without a name", text);
}

uint32_t code_map_add(struct code_map *map, struct code_function function)
{
    if (map->functions.count > RAW_FUNCTION_MASK)
        return 0;
    struct function_record record = describe(&function, map->filters_by_location);
    const char *path = function.module->path;
    bool may_have_values = function.module->hooks || function.probe ||
                           (function.kind == FUNCTION_IMPORTED && !function.is_followed);
    filter_rules_add(&map->rules, &record, path);
    VEC_LAST(&map->rules.actions) |=
        map->common_action | (selector_action(map->count_in, &record, path) ? ACTION_COUNT : 0) |
        (may_have_values && argspecs_cover(&map->argspecs, &record, path) ? ACTION_VALUES : 0);
    if (function.module->hooks == HOOKS_FUNCTIONS && !function.probe &&
        VEC_LAST(&map->rules.actions) & ACTION_VALUES)
        notes_add(map->notes, 0,
                  "'%s' is built with -finstrument-functions, whose hooks cannot see arguments or "
                  "return values; build it with -pg",
                  path);
    if ((function.kind == FUNCTION_IMPORTED || function.module->is_patched) && function.symbol &&
        denylist_is_entry_only(function.aliases ? function.aliases : function.symbol))
        VEC_LAST(&map->rules.actions) |= ACTION_ENTRY_ONLY;
    if (patcher_is_entry_only(&map->patcher, function.module->binary, function.address))
        VEC_LAST(&map->rules.actions) |= ACTION_ENTRY_ONLY;
    if (log_level >= 2 && VEC_LAST(&map->rules.actions))
        log_action(&record, VEC_LAST(&map->rules.actions));
    free(record.file);
    VEC_PUSH(&map->functions, function);
    VEC_PUSH(&map->trace_ids, 0);
    VEC_PUSH(&map->enter_ops, 0);
    return map->functions.count - 1;
}

static void add_probes(struct code_map *map, struct code_module *module)
{
    if (patcher_seeks_probes(&map->patcher, module->path))
        module->probes = probe_choice_sites(&map->patcher.probes, module->binary);
    AUTO(intern_fini) struct intern keys = {0};
    AUTO_FREE uint32_t *first_places = NEW_ARRAY(uint32_t, module->probes.count);
    VEC_EACH(probe, &module->probes) {
        AUTO_FREE char *key = probe_arguments_key(module->binary, probe);
        uint32_t number = intern_add(&keys, key);
        if (!first_places[number]) // No function has the id 0.
            first_places[number] = map->functions.count;
        probe->function =
            code_map_add(map, (struct code_function){.module = module,
                                                     .address = probe->address,
                                                     .symbol = probe->name,
                                                     .kind = FUNCTION_PROBE,
                                                     .probe = probe,
                                                     .first_place = first_places[number]});
    }
}

static void make_table(struct code_map *map, struct code_module *module)
{
    const struct binary *binary = module->binary;
    if (binary->code_end - binary->code_start > UINT32_MAX)
        return;
    module->symbols = binary_functions(binary);
    struct inspection inspection = inspect_elf(binary->elf);
    module->hooks = inspection.hooks;
    module->defines_malloc = inspection.defines_malloc;
    add_probes(map, module);
    module->first_id = map->functions.count;
    module->patches = patcher_plan(&map->patcher,
                                   (struct patch_subject){.binary = binary,
                                                          .path = module->path,
                                                          .functions = &module->symbols,
                                                          .hooks = module->hooks,
                                                          .probes = &module->probes},
                                   map->shm, map->notes);
    module->is_patched =
        module->patches.size_bytes && patcher_find_plan(&map->patcher, binary)->patched.count;
    module->hooks |= module->is_patched ? HOOKS_FENTRY : 0;
    AUTO(vec_fini) table_row_vec rows = {0};
    VEC_EACH(symbol, &module->symbols) {
        bool is_unhooked = module->hooks && !module->is_patched &&
                           patcher_leaves_out(&map->patcher, symbol, module->path);
        uint32_t id = code_map_add(map, (struct code_function){.module = module,
                                                               .is_unhooked = is_unhooked,
                                                               .address = symbol->address,
                                                               .size_bytes = symbol->size_bytes,
                                                               .symbol = symbol->name,
                                                               .aliases = symbol->aliases});
        VEC_PUSH(&rows,
                 {.start = symbol->address - binary->code_start,
                  .size = symbol->size_bytes,
                  .function = {.id = id,
                               .action = map->rules.actions.items[id],
                               .imported = symbol->imported,
                               .is_unhooked = is_unhooked,
                               .is_unpatched = module->is_patched &&
                                               !patcher_has_patch(&map->patcher, binary, symbol),
                               .fetch_list = 0}});
    }
    if (module->hooks)
        return_slots_collect(binary, &rows);

    size_t size = rows.count * sizeof *rows.items;
    module->table = shm_take(map->shm, sizeof(struct function_table) + size);
    if (!module->table.size_bytes || !rows.count)
        return;
    struct function_table *table = (struct function_table *)(map->shm->base + module->table.offset);
    table->function_count = module->symbols.count;
    table->has_exit_hooks = module->hooks == HOOKS_FUNCTIONS;
    table->slot_rule_count = rows.count - module->symbols.count;
    memcpy(table->rows, rows.items, size);
}

struct code_module *code_map_module(struct code_map *map, pid_t pid, const struct mapping *mapping)
{
    bool is_copy = map->attached_runtime && strcmp(mapping->path, "/memfd:/" RUNTIME_NAME) == 0;
    AUTO(fd_close)
    int fd = is_copy ? open(map->attached_runtime, O_RDONLY | O_CLOEXEC)
                     : proc_open_mapped(pid, mapping);
    bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
    struct stat status = {0};
    if (fd >= 0)
        fstat(fd, &status);
    uint64_t identity[] = {fd >= 0 ? status.st_dev : mapping->device,
                           fd >= 0 ? status.st_ino : mapping->inode, is_vdso ? 1 : status.st_size,
                           status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec};
    VEC_EACH(known, &map->modules)
        if (memcmp((*known)->identity, identity, sizeof identity) == 0)
            return *known;

    struct code_module *module = NEW(struct code_module);
    memcpy(module->identity, identity, sizeof identity);
    module->path = string_copy(*mapping->path ? mapping->path : "[anonymous]");
    VEC_PUSH(&map->modules, module);
    if (fd >= 0)
        error_free(binary_open(dup(fd), module->path, &module->binary));
    else if (is_vdso)
        error_free(binary_open_vdso(&module->binary));
    if (module->binary)
        make_table(map, module);
    log_at(1, "module %s: %s, %zu functions, %s", module->path,
           module->binary ? "read" : "cannot be read", module->symbols.count,
           module->is_patched ? "patched"
           : module->hooks    ? "has hooks"
                              : "no hooks");
    return module;
}

// Code that has neither a symbol nor frame information is named by where it calls the hook.
uint32_t code_map_function(struct code_map *map, struct code_module *module, uint64_t address)
{
    const struct symbol *symbol = symbols_find(&module->symbols, address);
    size_t id = symbol ? module->first_id + (symbol - module->symbols.items)
                       : map_get(&module->strays, address);
    if (id)
        return id < map->functions.count ? id : 0;
    id = code_map_add(map, (struct code_function){.module = module, .address = address});
    if (id)
        map_put(&module->strays, address, id);
    return id;
}

struct code_module *code_map_pseudo_module(struct code_map *map, const char *name)
{
    struct code_module *module = NEW(struct code_module);
    *module = (struct code_module){string_copy(name), .identity = {UINT64_MAX}};
    VEC_PUSH(&map->modules, module);
    return module;
}

uint32_t code_map_pseudo_function(struct code_map *map, const char *name)
{
    return code_map_add(map,
                        (struct code_function){code_map_pseudo_module(map, name), .symbol = name});
}

uint32_t code_map_named(struct code_map *map, enum function_kind kind, const char *name)
{
    AUTO_FREE char *key = string_format("%c%s", 'a' + kind, name);
    uint32_t number = intern_add(&map->names, key);
    if (number == map->named_ids.count) {
        struct code_module *module =
            number ? map->functions.items[*map->named_ids.items].module : NULL;
        VEC_PUSH(&map->named_ids,
                 code_map_add(
                     map, (struct code_function){
                              .module = module ? module : code_map_pseudo_module(map, "[ftrace.h]"),
                              .symbol = map->names.strings.items[number] + 1,
                              kind}));
    }
    return map->named_ids.items[number];
}

struct table_row *code_map_row(const struct code_map *map, uint32_t id)
{
    const struct code_module *module = map->functions.items[id].module;
    if (!id || !module->table.size_bytes || id - module->first_id >= module->symbols.count)
        return NULL;
    return &((struct function_table *)(map->shm->base + module->table.offset))
                ->rows[id - module->first_id];
}

void code_map_swap_rules(struct code_map *map, struct filter_rules *rules)
{
    enum { OF_FILTERS = ACTION_INCLUDE | ACTION_EXCLUDE | ACTION_HIDE | ACTION_GOAL };
    struct filter_rules old = map->rules;
    for (size_t id = 1; id < map->functions.count; id++) {
        const struct code_function *function = &map->functions.items[id];
        struct function_record record = describe(function, map->filters_by_location);
        filter_rules_add(rules, &record, function->module->path);
        VEC_LAST(&rules->actions) |= old.actions.items[id] & ~OF_FILTERS;
        free(record.file);
    }
    rules->counter_count = old.counter_count;
    rules->first_state = old.first_state;
    rules->parameters = old.parameters;
    rules->active |= old.active; // Each thread's filter must go on seeing its values.
    map->rules = *rules;
    *rules = old;
}

void code_map_stop_timing(struct code_map *map, uint32_t id)
{
    struct table_row *row = code_map_row(map, id);
    if (!row)
        return;
    const char *symbol = map->functions.items[id].symbol;
    log_at(1, "function %s: brief, so only counted from here on",
           symbol ? symbol : "without a name");
    row->function.action = map->rules.actions.items[id] |= ACTION_COUNT_ARC;
    map->shm->session->revision++; // Pairs with sites_revise() in the runtime.
}

struct reply code_map_answer(struct code_map *map, struct code_module *module,
                             const struct mapping *mapping, const struct request *request)
{
    struct reply reply = {.start = mapping->start, .end = mapping->end};
    uint64_t address = request->address - mapping->start + mapping->file_offset;
    if (module->binary && binary_code_address(module->binary, address, &address)) {
        uint64_t bias = request->address - address;
        reply.start = module->binary->code_start + bias;
        reply.end = module->binary->code_end + bias;
        reply.offset = module->table.offset;
        reply.size_bytes = module->table.size_bytes;
    }
    if (request->kind == REQUEST_FUNCTION) {
        reply.id = code_map_function(map, module, mapping->inode ? address : request->address);
        reply.action = map->rules.actions.items[reply.id];
    }
    return reply;
}

static void write_module(struct code_map *map, struct code_module *module)
{
    AUTO_FREE char *build_id = module->binary ? binary_build_id(module->binary) : NULL;
    module->trace_id = ++map->written_modules;
    writer_record(map->writer, RECORD_MODULE, module->trace_id,
                  &(struct module_record){module->path, build_id});
}

static uint32_t write_function(struct code_map *map, uint32_t id)
{
    const struct code_function *function = &map->functions.items[id];
    struct code_module *module = function->module;
    if (!module->trace_id)
        write_module(map, module);
    // A sample may fall in any of the system's libraries, whose debug files are slow to read.
    bool is_systems = !module->hooks && path_is_systems(module->path);
    bool unwinds = map->common_action || map->follows_waits;
    if (!function->symbol && !module->noted_stripped && !(is_systems && unwinds) &&
        (!module->binary || !unwinds || binary_is_stripped(module->binary))) {
        module->noted_stripped = true;
        notes_add(map->notes, 0,
                  "'%s' is %s, so functions show as %s+0xOFFSET; keep its symbols, or install its "
                  "debug file",
                  module->path, module->binary ? "stripped" : "not a readable ELF file",
                  path_base(module->path));
    }
    bool looks_now = map->filters_by_location || map->follows_waits || map->keeps_callsites ||
                     argspecs_exist(&map->argspecs);
    bool with_source = map->filters_by_location || (looks_now && !is_systems);
    struct function_record record = describe(function, with_source);
    AUTO_FREE char *defined = with_source && module->sources && !function->probe
                                  ? sources_choose_alias(module->sources, &record)
                                  : NULL;
    record.symbol = defined ? defined : record.symbol;
    record.wants_arguments = argspecs_name_arguments(&map->argspecs, &record, module->path);
    record.counted = (map->rules.actions.items[id] & ACTION_COUNT) != 0;
    // Spans have no return to hook, and samples time a function without one.
    record.untimed = map->rules.actions.items[id] & ACTION_ENTRY_ONLY &&
                     function->kind < FUNCTION_SPAN && !(map->common_action & ACTION_COUNT_ARC);
    if (function->callsite) {
        record.original = map->trace_ids.items[function->callsite->original];
        record.site_file = function->callsite->file;
        record.site_line = function->callsite->line;
        record.site_text = function->callsite->text;
    }
    writer_record(map->writer, RECORD_FUNCTION, ++map->written_functions, &record);
    // Workers read these without the lock.
    __atomic_store_n(&map->trace_ids.items[id], map->written_functions, __ATOMIC_RELEASE);
    if (map->written_functions <= UINT16_MAX - OP_ENTER)
        __atomic_store_n(&map->enter_ops.items[id], OP_ENTER + map->written_functions,
                         __ATOMIC_RELEASE);
    if (module->binary && !looks_now && !is_systems && !function->probe)
        srcline_add(&map->srcline, (struct lookup){.binary = module->binary,
                                                   .sources = &module->sources,
                                                   .id = map->written_functions,
                                                   .record = record});
    free(record.file);
    return map->written_functions;
}

uint32_t code_map_trace_id(struct code_map *map, uint32_t id)
{
    LOCKED(map->writer);
    if (!id || map->trace_ids.items[id])
        return map->trace_ids.items[id];
    uint32_t first_place = map->functions.items[id].first_place;
    uint32_t original = first_place ? first_place : code_map_original(map, id);
    if (original != id && !map->trace_ids.items[original])
        write_function(map, original);
    if (!first_place || first_place == id)
        return write_function(map, id);
    __atomic_store_n(&map->trace_ids.items[id], map->trace_ids.items[original], __ATOMIC_RELEASE);
    return map->trace_ids.items[id];
}

void code_map_renumber(struct code_map *map, event_vec *events)
{
    const uint32_t *trace_ids = map->trace_ids.items;
    for (size_t i = 0, count = events->count; i < count; i++) {
        struct event *event = &events->items[i];
        if (event_is_mark(event->kind))
            continue;
        uint32_t id = event->function & -(uint32_t)event_opens(event->kind);
        event->function =
            (trace_ids[id] != 0) == (id != 0) ? trace_ids[id] : code_map_trace_id(map, id);
    }
}

#include "record/code/code_map.h"

#include <sys/stat.h>

#include "base/text.h"
#include "record/code/denylist.h"
#include "symbols/inspect.h"
#include "symbols/return_slots.h"
#include "symbols/sources.h"

struct error *catalog_init(struct catalog *catalog, const struct filter_options *options,
                           const struct value_options *values, const string_vec *count_in,
                           struct arena *arena, struct notes *notes)
{
    *catalog = (struct catalog){
        .arena = arena,
        .notes = notes,
        .writer = notes->writer,
        .filters_by_location = options->locations.count > 0,
    };
    VEC_RESIZE(&catalog->functions, 1);
    VEC_RESIZE(&catalog->trace_ids, 1);
    TRY(error_within(
        selector_new_for(options, count_in->items, count_in->count, &catalog->count_in),
        "--count-in"));
    TRY(filter_rules_init(&catalog->rules, options));
    return wishes_init(&catalog->wishes, values, options, &catalog->rules.triggers);
}

void catalog_fini(struct catalog *catalog)
{
    VEC_EACH(entry, &catalog->modules) {
        struct code_module *module = *entry;
        sources_free(module->sources);
        binary_drop(&module->binary);
        map_fini(&module->strays);
        vec_fini(&module->symbols);
        free(module->path);
        free(module);
    }
    patcher_fini(&catalog->patcher);
    wishes_fini(&catalog->wishes);
    intern_fini(&catalog->names);
    vec_fini(&catalog->named_ids);
    selector_drop(&catalog->count_in);
    filter_rules_fini(&catalog->rules);
    vec_fini(&catalog->modules);
    vec_fini(&catalog->functions);
    vec_fini(&catalog->trace_ids);
}

struct function_record catalog_describe(const struct code_function *function)
{
    return (struct function_record){
        .module = function->module->trace_id,
        .address = function->address,
        .size_bytes = function->size_bytes,
        .symbol = (char *)function->symbol,
        .kind = function->kind,
    };
}

struct sources *catalog_sources(struct code_module *module)
{
    if (!module->sources && module->binary)
        module->sources = sources_new(module->binary);
    return module->sources;
}

// The caller frees the record's `file`.
static struct function_record describe(const struct code_function *function, bool with_source)
{
    struct function_record record = catalog_describe(function);
    if (with_source && catalog_sources(function->module))
        record.file = sources_find(function->module->sources, function->address, &record.line);
    return record;
}

uint32_t catalog_add(struct catalog *catalog, struct code_function function)
{
    if (catalog->functions.count > CELL_FUNCTION_MASK)
        return 0;
    struct function_record record = describe(&function, catalog->filters_by_location);
    const char *path = function.module->path;
    bool may_be_probed = function.module->hooks || function.kind == FUNCTION_IMPORTED;
    filter_rules_add(&catalog->rules, &record, path);
    VEC_LAST(&catalog->rules.actions) |=
        catalog->common_action |
        (selector_action(catalog->count_in, &record, path) ? ACTION_COUNT : 0) |
        (may_be_probed && wishes_cover(&catalog->wishes, &record, path) ? ACTION_VALUES : 0);
    if (function.module->hooks == HOOKS_FUNCTIONS &&
        VEC_LAST(&catalog->rules.actions) & ACTION_VALUES)
        notes_add(catalog->notes, 0,
                  "'%s' is built with -finstrument-functions, whose hooks cannot see arguments or "
                  "return values; build it with -pg",
                  path);
    if ((function.kind == FUNCTION_IMPORTED || function.module->patches.size_bytes) &&
        function.symbol && special_is_entered_only(function.symbol))
        VEC_LAST(&catalog->rules.actions) |= ACTION_ENTRY_ONLY;
    free(record.file);
    VEC_PUSH(&catalog->functions, function);
    VEC_PUSH(&catalog->trace_ids, 0);
    return catalog->functions.count - 1;
}

static void make_plan(struct catalog *catalog, struct code_module *module)
{
    const struct binary *binary = module->binary;
    if (binary->code_end - binary->code_start > UINT32_MAX)
        return;
    module->symbols = binary_functions(binary);
    module->first_id = catalog->functions.count;
    module->hooks = inspect_elf(binary->elf).hooks;
    if (patcher_considers(&catalog->patcher, module->path) && module->hooks)
        notes_add(catalog->notes, 0, "'%s' has hooks of its own, so -P and -U leave it as it is",
                  module->path);
    else if (patcher_considers(&catalog->patcher, module->path))
        module->patches = patcher_plan(&catalog->patcher, binary, module->path, &module->symbols,
                                       catalog->arena, catalog->notes);
    module->hooks |= module->patches.size_bytes ? HOOKS_FENTRY : 0;
    AUTO(vec_fini) plan_row_vec rows = {0};
    VEC_EACH(symbol, &module->symbols) {
        uint32_t id =
            catalog_add(catalog, (struct code_function){module, symbol->address, symbol->size_bytes,
                                                        .symbol = symbol->name});
        VEC_PUSH(&rows, {symbol->address - binary->code_start, symbol->size_bytes,
                         .function = {id, catalog->rules.actions.items[id], symbol->imported, 0}});
    }
    if (module->hooks)
        slots_collect(binary, &rows);

    size_t size = rows.count * sizeof *rows.items;
    module->plan = arena_take(catalog->arena, sizeof(struct plan) + size);
    if (!module->plan.size_bytes || !rows.count)
        return;
    struct plan *plan = (struct plan *)(catalog->arena->base + module->plan.offset);
    plan->function_count = module->symbols.count;
    plan->has_exit_hooks = module->hooks == HOOKS_FUNCTIONS;
    plan->slot_rule_count = rows.count - module->symbols.count;
    memcpy(plan->rows, rows.items, size);
}

struct code_module *catalog_module(struct catalog *catalog, pid_t pid,
                                   const struct mapping *mapping)
{
    AUTO(fd_close) int fd = proc_open_mapped(pid, mapping);
    bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
    struct stat status = {0};
    if (fd >= 0)
        fstat(fd, &status);
    uint64_t identity[] = {fd >= 0 ? status.st_dev : mapping->device,
                           fd >= 0 ? status.st_ino : mapping->inode, is_vdso ? 1 : status.st_size,
                           status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec};
    VEC_EACH(known, &catalog->modules)
        if (memcmp((*known)->identity, identity, sizeof identity) == 0)
            return *known;

    struct code_module *module = NEW(struct code_module);
    memcpy(module->identity, identity, sizeof identity);
    module->path = string_copy(*mapping->path ? mapping->path : "[anonymous]");
    VEC_PUSH(&catalog->modules, module);
    if (fd >= 0)
        error_free(binary_open(dup(fd), module->path, &module->binary));
    else if (is_vdso)
        error_free(binary_open_vdso(&module->binary));
    if (module->binary)
        make_plan(catalog, module);
    return module;
}

// Code that has neither a symbol nor frame information is named by where it calls the hook.
uint32_t catalog_function(struct catalog *catalog, struct code_module *module, uint64_t address)
{
    const struct symbol *symbol = symbols_find(&module->symbols, address);
    size_t id = symbol ? module->first_id + (symbol - module->symbols.items)
                       : map_get(&module->strays, address);
    if (id)
        return id < catalog->functions.count ? id : 0;
    id = catalog_add(catalog, (struct code_function){.module = module, .address = address});
    if (id)
        map_put(&module->strays, address, id);
    return id;
}

static struct code_module *pseudo_module(struct catalog *catalog, const char *name)
{
    struct code_module *module = NEW(struct code_module);
    *module = (struct code_module){string_copy(name), .identity = {UINT64_MAX}};
    VEC_PUSH(&catalog->modules, module);
    return module;
}

uint32_t catalog_pseudo_function(struct catalog *catalog, const char *name)
{
    return catalog_add(catalog,
                       (struct code_function){pseudo_module(catalog, name), .symbol = name});
}

uint32_t catalog_named(struct catalog *catalog, enum function_kind kind, const char *name)
{
    AUTO(free_pointer) char *key = string_format("%c%s", 'a' + kind, name);
    uint32_t number = intern_add(&catalog->names, key);
    if (number == catalog->named_ids.count) {
        struct code_module *module =
            number ? catalog->functions.items[*catalog->named_ids.items].module : NULL;
        VEC_PUSH(
            &catalog->named_ids,
            catalog_add(catalog, (struct code_function){
                                     module ? module : pseudo_module(catalog, "[ftrace.h]"),
                                     .symbol = catalog->names.strings.items[number] + 1, kind}));
    }
    return catalog->named_ids.items[number];
}

struct plan_row *catalog_row(const struct catalog *catalog, uint32_t id)
{
    const struct code_module *module = catalog->functions.items[id].module;
    if (!id || !module->plan.size_bytes || id - module->first_id >= module->symbols.count)
        return NULL;
    return &((struct plan *)(catalog->arena->base + module->plan.offset))
                ->rows[id - module->first_id];
}

void catalog_swap_rules(struct catalog *catalog, struct filter_rules *rules)
{
    enum { OF_FILTERS = ACTION_INCLUDE | ACTION_EXCLUDE | ACTION_HIDE | ACTION_GOAL };
    struct filter_rules old = catalog->rules;
    for (size_t id = 1; id < catalog->functions.count; id++) {
        const struct code_function *function = &catalog->functions.items[id];
        struct function_record record = describe(function, catalog->filters_by_location);
        filter_rules_add(rules, &record, function->module->path);
        VEC_LAST(&rules->actions) |= old.actions.items[id] & ~OF_FILTERS;
        free(record.file);
    }
    rules->counter_count = old.counter_count;
    rules->first_state = old.first_state;
    rules->parameters = old.parameters;
    rules->active |= old.active; // Each thread's filter must go on seeing its readings.
    catalog->rules = *rules;
    *rules = old;
}

void catalog_stop_timing(struct catalog *catalog, uint32_t id)
{
    struct plan_row *row = catalog_row(catalog, id);
    if (!row)
        return;
    row->function.action = catalog->rules.actions.items[id] |= ACTION_TALLY;
    catalog->arena->session->revision++; // Pairs with sites_revise() in the runtime.
}

struct reply catalog_answer(struct catalog *catalog, struct code_module *module,
                            const struct mapping *mapping, const struct request *request)
{
    struct reply reply = {.start = mapping->start, .end = mapping->end};
    uint64_t address = request->address - mapping->start + mapping->file_offset;
    if (module->binary && binary_code_address(module->binary, address, &address)) {
        uint64_t bias = request->address - address;
        reply.start = module->binary->code_start + bias;
        reply.end = module->binary->code_end + bias;
        reply.offset = module->plan.offset;
        reply.size_bytes = module->plan.size_bytes;
    }
    if (request->kind == REQUEST_FUNCTION) {
        reply.id = catalog_function(catalog, module, mapping->inode ? address : request->address);
        reply.action = catalog->rules.actions.items[reply.id];
    }
    return reply;
}

static void write_module(struct catalog *catalog, struct code_module *module)
{
    AUTO(free_pointer) char *build_id = module->binary ? binary_build_id(module->binary) : NULL;
    module->trace_id = ++catalog->written_modules;
    writer_record(catalog->writer, RECORD_MODULE, module->trace_id,
                  &(struct module_record){module->path, build_id});
}

static uint32_t write_function(struct catalog *catalog, uint32_t id)
{
    const struct code_function *function = &catalog->functions.items[id];
    struct code_module *module = function->module;
    if (!module->trace_id)
        write_module(catalog, module);
    // A sample may fall in any of the system's libraries, whose debug files are slow to read.
    bool is_systems = !module->hooks && path_is_systems(module->path);
    if (!function->symbol && !module->noted_stripped && !(is_systems && catalog->common_action) &&
        (!module->binary || !catalog->common_action || binary_is_stripped(module->binary))) {
        module->noted_stripped = true;
        notes_add(catalog->notes, 0,
                  "'%s' is %s, so functions show as %s+0xOFFSET; keep its symbols, or install its "
                  "debug file",
                  module->path, module->binary ? "stripped" : "not a readable ELF file",
                  path_base(module->path));
    }
    bool looks_now = catalog->filters_by_location || wishes_exist(&catalog->wishes);
    struct function_record record =
        describe(function, catalog->filters_by_location || (looks_now && !is_systems));
    record.counted = (catalog->rules.actions.items[id] & ACTION_COUNT) != 0;
    catalog->trace_ids.items[id] = ++catalog->written_functions;
    writer_record(catalog->writer, RECORD_FUNCTION, catalog->written_functions, &record);
    if (module->binary && !looks_now && !is_systems)
        locator_add(&catalog->locator, (struct lookup){module->binary, &module->sources,
                                                       catalog->written_functions, record});
    free(record.file);
    return catalog->written_functions;
}

uint32_t catalog_trace_id(struct catalog *catalog, uint32_t id)
{
    return !id || catalog->trace_ids.items[id] ? catalog->trace_ids.items[id]
                                               : write_function(catalog, id);
}

void catalog_renumber(struct catalog *catalog, event_vec *events)
{
    const uint32_t *trace_ids = catalog->trace_ids.items;
    for (size_t i = 0, count = events->count; i < count; i++) {
        struct event *event = &events->items[i];
        if (event_is_mark(event->kind))
            continue;
        uint32_t id = event->function & -(uint32_t)event_opens(event->kind);
        event->function =
            (trace_ids[id] != 0) == (id != 0) ? trace_ids[id] : write_function(catalog, id);
    }
}

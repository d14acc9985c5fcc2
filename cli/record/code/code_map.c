#include "record/code/code_map.h"

#include <sys/stat.h>

#include "base/text.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "symbols/inspect.h"
#include "symbols/return_slots.h"
#include "symbols/sources.h"

struct error *code_map_init(struct code_map *code_map, const struct record_config *config,
                            const char *program, struct shm *shm, struct notes *notes)
{
    const struct filter_options *filters = &config->filters;
    const struct record_options *options = &config->options;
    *code_map = (struct code_map){
        .shm = shm,
        .notes = notes,
        .writer = notes->writer,
        .filters_by_location = filters->locations.count > 0,
        .common_action = config->counts_only ? ACTION_COUNT_ARC : 0,
    };
    VEC_RESIZE(&code_map->functions, 1);
    VEC_RESIZE(&code_map->trace_ids, 1);
    VEC_EACH(directory, &options->debug_directories)
        binary_add_debug_directory(*directory);
    TRY(error_within(selector_new_for(filters, options->count_in.items, options->count_in.count,
                                      &code_map->count_in),
                     "--count-in"));
    TRY(filter_rules_init(&code_map->rules, filters));
    TRY(argspecs_init(&code_map->argspecs, &options->values, filters, &code_map->rules.triggers));
    return patcher_init(&code_map->patcher, &options->patches, filters, program);
}

void code_map_fini(struct code_map *code_map)
{
    VEC_EACH(entry, &code_map->modules) {
        struct code_module *module = *entry;
        sources_free(module->sources);
        binary_drop(&module->binary);
        map_fini(&module->strays);
        vec_fini(&module->symbols);
        free(module->path);
        free(module);
    }
    patcher_fini(&code_map->patcher);
    argspecs_fini(&code_map->argspecs);
    intern_fini(&code_map->names);
    vec_fini(&code_map->named_ids);
    selector_drop(&code_map->count_in);
    filter_rules_fini(&code_map->rules);
    vec_fini(&code_map->modules);
    vec_fini(&code_map->functions);
    vec_fini(&code_map->trace_ids);
}

struct function_record code_map_describe(const struct code_function *function)
{
    return (struct function_record){
        .module = function->module->trace_id,
        .address = function->address,
        .size_bytes = function->size_bytes,
        .symbol = (char *)function->symbol,
        .kind = function->kind,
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
    if (with_source && code_map_sources(function->module))
        record.file = sources_find(function->module->sources, function->address, &record.line);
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
    AUTO(free_pointer) char *text = strings_join(&set, ", ");
    say("function %s: %s", function->symbol ? function->symbol : "without a name", text);
}

uint32_t code_map_add(struct code_map *code_map, struct code_function function)
{
    if (code_map->functions.count > RAW_FUNCTION_MASK)
        return 0;
    struct function_record record = describe(&function, code_map->filters_by_location);
    const char *path = function.module->path;
    bool may_have_values = function.module->hooks || function.kind == FUNCTION_IMPORTED;
    filter_rules_add(&code_map->rules, &record, path);
    VEC_LAST(&code_map->rules.actions) |=
        code_map->common_action |
        (selector_action(code_map->count_in, &record, path) ? ACTION_COUNT : 0) |
        (may_have_values && argspecs_cover(&code_map->argspecs, &record, path) ? ACTION_VALUES : 0);
    if (function.module->hooks == HOOKS_FUNCTIONS &&
        VEC_LAST(&code_map->rules.actions) & ACTION_VALUES)
        notes_add(code_map->notes, 0,
                  "'%s' is built with -finstrument-functions, whose hooks cannot see arguments or "
                  "return values; build it with -pg",
                  path);
    if ((function.kind == FUNCTION_IMPORTED || function.module->patches.size_bytes) &&
        function.symbol && denylist_is_entry_only(function.symbol))
        VEC_LAST(&code_map->rules.actions) |= ACTION_ENTRY_ONLY;
    if (log_level >= 2 && VEC_LAST(&code_map->rules.actions))
        log_action(&record, VEC_LAST(&code_map->rules.actions));
    free(record.file);
    VEC_PUSH(&code_map->functions, function);
    VEC_PUSH(&code_map->trace_ids, 0);
    return code_map->functions.count - 1;
}

static void make_table(struct code_map *code_map, struct code_module *module)
{
    const struct binary *binary = module->binary;
    if (binary->code_end - binary->code_start > UINT32_MAX)
        return;
    module->symbols = binary_functions(binary);
    module->first_id = code_map->functions.count;
    module->hooks = inspect_elf(binary->elf).hooks;
    if (patcher_considers(&code_map->patcher, module->path) && module->hooks)
        notes_add(code_map->notes, 0, "'%s' has hooks of its own, so -P and -U leave it as it is",
                  module->path);
    else if (patcher_considers(&code_map->patcher, module->path))
        module->patches = patcher_plan(&code_map->patcher, binary, module->path, &module->symbols,
                                       code_map->shm, code_map->notes);
    module->hooks |= module->patches.size_bytes ? HOOKS_FENTRY : 0;
    AUTO(vec_fini) table_row_vec rows = {0};
    VEC_EACH(symbol, &module->symbols) {
        uint32_t id = code_map_add(code_map, (struct code_function){module, symbol->address,
                                                                    symbol->size_bytes,
                                                                    .symbol = symbol->name});
        VEC_PUSH(&rows, {symbol->address - binary->code_start, symbol->size_bytes,
                         .function = {id, code_map->rules.actions.items[id], symbol->imported, 0}});
    }
    if (module->hooks)
        return_slots_collect(binary, &rows);

    size_t size = rows.count * sizeof *rows.items;
    module->table = shm_take(code_map->shm, sizeof(struct function_table) + size);
    if (!module->table.size_bytes || !rows.count)
        return;
    struct function_table *table =
        (struct function_table *)(code_map->shm->base + module->table.offset);
    table->function_count = module->symbols.count;
    table->has_exit_hooks = module->hooks == HOOKS_FUNCTIONS;
    table->slot_rule_count = rows.count - module->symbols.count;
    memcpy(table->rows, rows.items, size);
}

struct code_module *code_map_module(struct code_map *code_map, pid_t pid,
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
    VEC_EACH(known, &code_map->modules)
        if (memcmp((*known)->identity, identity, sizeof identity) == 0)
            return *known;

    struct code_module *module = NEW(struct code_module);
    memcpy(module->identity, identity, sizeof identity);
    module->path = string_copy(*mapping->path ? mapping->path : "[anonymous]");
    VEC_PUSH(&code_map->modules, module);
    if (fd >= 0)
        error_free(binary_open(dup(fd), module->path, &module->binary));
    else if (is_vdso)
        error_free(binary_open_vdso(&module->binary));
    if (module->binary)
        make_table(code_map, module);
    log_at(1, "module %s: %s, %zu functions, %s", module->path,
           module->binary ? "read" : "cannot be read", module->symbols.count,
           module->patches.size_bytes ? "patched"
           : module->hooks            ? "has hooks"
                                      : "no hooks");
    return module;
}

// Code that has neither a symbol nor frame information is named by where it calls the hook.
uint32_t code_map_function(struct code_map *code_map, struct code_module *module, uint64_t address)
{
    const struct symbol *symbol = symbols_find(&module->symbols, address);
    size_t id = symbol ? module->first_id + (symbol - module->symbols.items)
                       : map_get(&module->strays, address);
    if (id)
        return id < code_map->functions.count ? id : 0;
    id = code_map_add(code_map, (struct code_function){.module = module, .address = address});
    if (id)
        map_put(&module->strays, address, id);
    return id;
}

static struct code_module *pseudo_module(struct code_map *code_map, const char *name)
{
    struct code_module *module = NEW(struct code_module);
    *module = (struct code_module){string_copy(name), .identity = {UINT64_MAX}};
    VEC_PUSH(&code_map->modules, module);
    return module;
}

uint32_t code_map_pseudo_function(struct code_map *code_map, const char *name)
{
    return code_map_add(code_map,
                        (struct code_function){pseudo_module(code_map, name), .symbol = name});
}

uint32_t code_map_named(struct code_map *code_map, enum function_kind kind, const char *name)
{
    AUTO(free_pointer) char *key = string_format("%c%s", 'a' + kind, name);
    uint32_t number = intern_add(&code_map->names, key);
    if (number == code_map->named_ids.count) {
        struct code_module *module =
            number ? code_map->functions.items[*code_map->named_ids.items].module : NULL;
        VEC_PUSH(
            &code_map->named_ids,
            code_map_add(code_map, (struct code_function){
                                       module ? module : pseudo_module(code_map, "[ftrace.h]"),
                                       .symbol = code_map->names.strings.items[number] + 1, kind}));
    }
    return code_map->named_ids.items[number];
}

struct table_row *code_map_row(const struct code_map *code_map, uint32_t id)
{
    const struct code_module *module = code_map->functions.items[id].module;
    if (!id || !module->table.size_bytes || id - module->first_id >= module->symbols.count)
        return NULL;
    return &((struct function_table *)(code_map->shm->base + module->table.offset))
                ->rows[id - module->first_id];
}

void code_map_swap_rules(struct code_map *code_map, struct filter_rules *rules)
{
    enum { OF_FILTERS = ACTION_INCLUDE | ACTION_EXCLUDE | ACTION_HIDE | ACTION_GOAL };
    struct filter_rules old = code_map->rules;
    for (size_t id = 1; id < code_map->functions.count; id++) {
        const struct code_function *function = &code_map->functions.items[id];
        struct function_record record = describe(function, code_map->filters_by_location);
        filter_rules_add(rules, &record, function->module->path);
        VEC_LAST(&rules->actions) |= old.actions.items[id] & ~OF_FILTERS;
        free(record.file);
    }
    rules->counter_count = old.counter_count;
    rules->first_state = old.first_state;
    rules->parameters = old.parameters;
    rules->active |= old.active; // Each thread's filter must go on seeing its values.
    code_map->rules = *rules;
    *rules = old;
}

void code_map_stop_timing(struct code_map *code_map, uint32_t id)
{
    struct table_row *row = code_map_row(code_map, id);
    if (!row)
        return;
    const char *symbol = code_map->functions.items[id].symbol;
    log_at(1, "function %s: brief, so only counted from here on",
           symbol ? symbol : "without a name");
    row->function.action = code_map->rules.actions.items[id] |= ACTION_COUNT_ARC;
    code_map->shm->session->revision++; // Pairs with sites_revise() in the runtime.
}

struct reply code_map_answer(struct code_map *code_map, struct code_module *module,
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
        reply.id = code_map_function(code_map, module, mapping->inode ? address : request->address);
        reply.action = code_map->rules.actions.items[reply.id];
    }
    return reply;
}

static void write_module(struct code_map *code_map, struct code_module *module)
{
    AUTO(free_pointer) char *build_id = module->binary ? binary_build_id(module->binary) : NULL;
    module->trace_id = ++code_map->written_modules;
    writer_record(code_map->writer, RECORD_MODULE, module->trace_id,
                  &(struct module_record){module->path, build_id});
}

static uint32_t write_function(struct code_map *code_map, uint32_t id)
{
    const struct code_function *function = &code_map->functions.items[id];
    struct code_module *module = function->module;
    if (!module->trace_id)
        write_module(code_map, module);
    // A sample may fall in any of the system's libraries, whose debug files are slow to read.
    bool is_systems = !module->hooks && path_is_systems(module->path);
    if (!function->symbol && !module->noted_stripped && !(is_systems && code_map->common_action) &&
        (!module->binary || !code_map->common_action || binary_is_stripped(module->binary))) {
        module->noted_stripped = true;
        notes_add(code_map->notes, 0,
                  "'%s' is %s, so functions show as %s+0xOFFSET; keep its symbols, or install its "
                  "debug file",
                  module->path, module->binary ? "stripped" : "not a readable ELF file",
                  path_base(module->path));
    }
    bool looks_now = code_map->filters_by_location || argspecs_exist(&code_map->argspecs);
    struct function_record record =
        describe(function, code_map->filters_by_location || (looks_now && !is_systems));
    record.counted = (code_map->rules.actions.items[id] & ACTION_COUNT) != 0;
    code_map->trace_ids.items[id] = ++code_map->written_functions;
    writer_record(code_map->writer, RECORD_FUNCTION, code_map->written_functions, &record);
    if (module->binary && !looks_now && !is_systems)
        srcline_add(&code_map->srcline, (struct lookup){module->binary, &module->sources,
                                                        code_map->written_functions, record});
    free(record.file);
    return code_map->written_functions;
}

uint32_t code_map_trace_id(struct code_map *code_map, uint32_t id)
{
    return !id || code_map->trace_ids.items[id] ? code_map->trace_ids.items[id]
                                                : write_function(code_map, id);
}

void code_map_renumber(struct code_map *code_map, event_vec *events)
{
    const uint32_t *trace_ids = code_map->trace_ids.items;
    for (size_t i = 0, count = events->count; i < count; i++) {
        struct event *event = &events->items[i];
        if (event_is_mark(event->kind))
            continue;
        uint32_t id = event->function & -(uint32_t)event_opens(event->kind);
        event->function =
            (trace_ids[id] != 0) == (id != 0) ? trace_ids[id] : write_function(code_map, id);
    }
}

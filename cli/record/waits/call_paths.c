#include "record/waits/call_paths.h"

#include <string.h>

#include "base/demangle.h"
#include "base/text.h"
#include "record/code/callsites.h"
#include "symbols/return_slots.h"

enum { MOST_PATHS = 1 << 21 };

void call_paths_init(struct call_paths *paths, struct code_map *code_map)
{
    *paths = (struct call_paths){.code_map = code_map};
    VEC_RESIZE(&paths->sites, 1);
    VEC_RESIZE(&paths->nodes, 1);
    call_paths_refilter(paths);
}

void call_paths_fini(struct call_paths *paths)
{
    vec_fini(&paths->sites);
    map_fini(&paths->sites_by_place);
    vec_fini(&paths->nodes);
    map_fini(&paths->children);
    vec_fini(&paths->ownerships);
    kernel_frames_fini(&paths->kernel);
}

struct return_site call_paths_add_site(struct call_paths *paths, struct code_module *module,
                                       const struct mapping *mapping, uint64_t address)
{
    struct site site = {
        module, .is_in_libc = text_prefix_size(path_base(module->path),
                                               (const char *const[]){"libc.so", "ld-linux", NULL})};
    struct frame_rule rule = {.base = SLOT_UNKNOWN};
    if (!module->binary)
        return (struct return_site){.base = SLOT_UNKNOWN};
    if (binary_code_address(module->binary, address - mapping->start + mapping->file_offset,
                            &site.address)) {
        rule = return_slots_frame_rule(module->binary, site.address);
        site.function =
            code_map_function(paths->code_map, module,
                              symbols_find(&module->symbols, site.address) ? site.address : 0);
    }
    uint64_t key = map_pair(module->first_id, site.address);
    uint32_t id = map_get(&paths->sites_by_place, key);
    if ((!id || paths->sites.items[id].module != module) &&
        paths->sites.count <= RAW_FUNCTION_MASK) {
        map_put(&paths->sites_by_place, key, id = paths->sites.count);
        VEC_PUSH(&paths->sites, site);
    }
    return (struct return_site){.id = id,
                                .base = rule.is_signal ? SLOT_UNKNOWN : rule.base,
                                .is_outermost = rule.is_outermost,
                                .slot_offset = rule.slot_offset,
                                .link_offset = rule.link_offset,
                                .fp_offset = rule.fp_offset};
}

uint32_t call_paths_call(struct call_paths *paths, enum followed_call call)
{
    if (!paths->calls_module)
        paths->calls_module = code_map_pseudo_module(paths->code_map, WAITS_MODULE);
    if (!paths->calls[call])
        paths->calls[call] =
            code_map_add(paths->code_map,
                         (struct code_function){paths->calls_module, .symbol = call_name(call),
                                                .kind = FUNCTION_IMPORTED, .is_followed = true});
    return paths->calls[call];
}

uint32_t call_paths_call_from(struct call_paths *paths, const struct report *report)
{
    uint32_t call = call_paths_call(paths, report->call);
    if (!paths->code_map->keeps_callsites || !report->site_count ||
        report->sites[0] >= paths->sites.count)
        return call;
    struct site *site = &paths->sites.items[report->sites[0]];
    if (site->call != call)
        site->call_from_here =
            callsites_find(paths->code_map, site->call = call, site->module, site->address, false);
    return site->call_from_here;
}

enum ownership call_paths_ownership(struct call_paths *paths, uint32_t function)
{
    uint8_t *known = VEC_AT(&paths->ownerships, function);
    if (!*known && function) {
        const struct code_function *it = &paths->code_map->functions.items[function];
        AUTO_FREE char *name = it->symbol ? demangle(it->symbol, DEMANGLE_SIMPLE) : NULL;
        *known = ownership_of(name, it->module->path) + 1;
    }
    return function ? *known - 1 : OF_LANGUAGE;
}

uint32_t call_paths_add(struct call_paths *paths, uint32_t path, uint32_t function)
{
    uint32_t child = function ? map_get(&paths->children, map_pair(path, function)) : path;
    if (child || !function)
        return child;
    if (paths->nodes.count == MOST_PATHS) {
        notes_add(
            paths->code_map->notes, 0,
            "there were more than %s call paths, so some waits or bytes are charged to a caller",
            text_count(MOST_PATHS).text);
        return path;
    }
    child = paths->nodes.count;
    struct path_node parent = paths->nodes.items[path];
    bool is_first_own = !parent.outermost && call_paths_ownership(paths, function) == OF_PROGRAM;
    VEC_PUSH(&paths->nodes,
             {.parent = path,
              .function = function,
              .outermost = is_first_own ? child : parent.outermost,
              .verdict = path_verdict_step(&paths->code_map->rules, parent.verdict, function)});
    map_put(&paths->children, map_pair(path, function), child);
    return child;
}

// Functions that were inlined, and spans, come after the one whose frame they share.
static uint32_t add_unless_open(struct call_paths *paths, uint32_t path, uint32_t function)
{
    enum { MOST_IN_FRAME = 8 };
    const struct code_function *functions = paths->code_map->functions.items;
    for (uint32_t at = path, i = 0; at && i < MOST_IN_FRAME;
         at = paths->nodes.items[at].parent, i++) {
        const struct code_function *hooked = &functions[paths->nodes.items[at].function];
        if (hooked->module == functions[function].module &&
            hooked->address == functions[function].address)
            return path;
    }
    return call_paths_add(paths, path, function);
}

uint32_t call_paths_add_caller(struct call_paths *paths, uint32_t path, uint32_t site)
{
    struct site *it = &paths->sites.items[site < paths->sites.count ? site : 0];
    if (!it->to_path || it->from_path != path) {
        it->from_path = path;
        it->to_path = add_unless_open(paths, path, it->function);
    }
    return it->to_path;
}

uint32_t call_paths_add_unknown(struct call_paths *paths, uint32_t path)
{
    if (!paths->unknown)
        paths->unknown = code_map_pseudo_function(paths->code_map, "[unknown]");
    return call_paths_add(paths, path, paths->unknown);
}

// As with hooks, a path begins at main or at a thread's start function.
uint32_t call_paths_add_report(struct call_paths *paths, uint32_t hooked,
                               const struct report *report)
{
    uint32_t path = report->is_whole ? 0 : hooked;
    size_t count = report->site_count;
    if (count && report->is_whole)
        for (count--; count && call_paths_site(paths, report->sites[count - 1])->is_in_libc;)
            count--;
    else if (count && report->ends_at_hook)
        path = call_paths_add_caller(paths, path, report->sites[--count]);
    while (count)
        path =
            call_paths_add(paths, path, call_paths_site(paths, report->sites[--count])->function);
    return path;
}

uint32_t call_paths_shown(struct call_paths *paths, uint32_t path)
{
    if (!paths->code_map->rules.looks_at_entry)
        return path;
    AUTO(vec_fini) id_vec unknown = {0};
    for (; path && !paths->nodes.items[path].shown; path = paths->nodes.items[path].parent)
        VEC_PUSH(&unknown, path);
    uint32_t shown = path ? paths->nodes.items[path].shown - 1 : 0;
    while (unknown.count) {
        path = unknown.items[--unknown.count];
        if (paths->nodes.items[path].verdict.is_shown)
            shown = call_paths_add(paths, shown, paths->nodes.items[path].function);
        paths->nodes.items[path].shown = shown + 1;
    }
    return shown;
}

uint32_t call_paths_trace_id(struct call_paths *paths, uint32_t path)
{
    struct path_node *nodes = paths->nodes.items;
    AUTO(vec_fini) id_vec unwritten = {0};
    for (uint32_t at = path; at && !nodes[at].trace_id; at = nodes[at].parent)
        VEC_PUSH(&unwritten, at);
    while (unwritten.count) {
        struct path_node *node = &nodes[unwritten.items[--unwritten.count]];
        struct path_record record = {nodes[node->parent].trace_id,
                                     code_map_trace_id(paths->code_map, node->function)};
        writer_record(paths->code_map->writer, RECORD_PATH, node->trace_id = ++paths->written_count,
                      &record);
    }
    return nodes[path].trace_id;
}

void call_paths_refilter(struct call_paths *paths)
{
    const struct filter_rules *rules = &paths->code_map->rules;
    VEC_EACH(node, &paths->nodes)
        node->shown = 0;
    VEC_EACH(node, &paths->nodes)
        node->verdict = node == paths->nodes.items
                            ? path_verdict_of_root(rules)
                            : path_verdict_step(rules, paths->nodes.items[node->parent].verdict,
                                                node->function);
}

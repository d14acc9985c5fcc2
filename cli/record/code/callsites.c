#include "record/code/callsites.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/text.h"

// Without a line, it is the caller and an offset.
static struct callsite describe(struct code_module *module, const struct symbol *caller,
                                uint64_t address, bool is_inlined)
{
    AUTO(source_places_fini)
    source_place_vec places = sources_places(code_map_sources(module), caller->address, address);
    if (is_inlined && places.count > 1) { // Whatever it is inlined into has hooks too.
        source_places_drop(&places, places.count - 1);
        while (places.count > 1)
            source_places_drop(&places, 0);
    }
    if (!places.count) {
        AUTO_FREE char *name =
            demangle(caller->name ? caller->name : path_base(module->path), DEMANGLE_SIMPLE);
        return (struct callsite){
            .text = string_format("%s+%#" PRIx64, name,
                                  address + 1 - (caller->name ? caller->address : 0))};
    }
    AUTO(strings_fini) string_vec parts = {0};
    VEC_EACH(it, &places)
        strings_add(&parts, "%s%s%s:%" PRIu64, it == places.items ? "" : it->function,
                    it == places.items ? "" : " at ", path_base(it->file), it->line);
    return (struct callsite){.line = places.items->line,
                             .file = string_copy(places.items->file),
                             .text = strings_join(&parts, " > ")};
}

uint32_t callsites_find(struct code_map *map, uint32_t function, struct code_module *module,
                        uint64_t address, bool is_inlined)
{
    const struct symbol *caller =
        module && module->binary ? symbols_find(&module->symbols, address) : NULL;
    if (!caller || !function || function >= map->functions.count ||
        map->functions.items[function].callsite || callsites_leave_out(module->path))
        return function;
    struct callsite site = describe(module, caller, address, is_inlined);
    AUTO_FREE char *key =
        string_format("%u %s %s", function, site.file ? site.file : "", site.text);
    uint32_t number = intern_add(&map->callsite_keys, key);
    if (number == map->callsite_ids.count) {
        site.original = function;
        struct code_function variant = map->functions.items[function];
        uint32_t id = code_map_add(map, variant);
        VEC_PUSH(&map->callsite_ids, id ? id : function);
        if (id) {
            map->functions.items[id].callsite = memcpy(NEW(struct callsite), &site, sizeof site);
            map->rules.actions.items[id] = map->rules.actions.items[function];
            *VEC_AT(&map->originals, id) = function;
            return id;
        }
    }
    free(site.file);
    free(site.text);
    return map->callsite_ids.items[number];
}

bool callsites_leave_out(const char *module_path)
{
    return text_prefix_size(path_base(module_path),
                            (const char *const[]){"libc.so", "ld-linux", RUNTIME_NAME, NULL});
}

#include "record/code/maps.h"

void maps_map(struct maps *maps, struct mapping mapping)
{
    size_t kept = 0;
    VEC_EACH(region, &maps->regions) {
        if (region->mapping.start >= mapping.start && region->mapping.end <= mapping.end)
            free(region->mapping.path);
        else
            maps->regions.items[kept++] = *region;
    }
    maps->regions.count = kept;
    mapping.path = string_copy(mapping.path);
    VEC_PUSH(&maps->regions, {mapping, NULL});
}

static bool add_if_code(const struct mapping *mapping, void *maps)
{
    if (mapping->is_code && mapping->inode)
        maps_map(maps, *mapping);
    return false;
}

void maps_read(struct maps *maps, int maps_fd)
{
    proc_search_maps(maps_fd, add_if_code, maps, &(struct mapping){0});
}

void maps_copy(struct maps *maps, const struct maps *from)
{
    maps->regions = from->regions;
    VEC_UNSHARE(&maps->regions);
    VEC_EACH(region, &maps->regions)
        region->mapping.path = string_copy(region->mapping.path);
}

void maps_fini(struct maps *maps)
{
    VEC_EACH(region, &maps->regions)
        free(region->mapping.path);
    vec_fini(&maps->regions);
}

struct code_module *maps_find(struct maps *maps, struct code_map *code_map, uint64_t address,
                              uint64_t *in_file)
{
    for (size_t i = maps->regions.count; i-- > 0;) {
        struct region *region = &maps->regions.items[i];
        const struct mapping *mapping = &region->mapping;
        if (address < mapping->start || address >= mapping->end)
            continue;
        if (!region->module)
            region->module = code_map_module(code_map, maps->pid, mapping);
        const struct binary *binary = region->module->binary;
        return binary && binary_code_address(
                             binary, address - mapping->start + mapping->file_offset, in_file)
                   ? region->module
                   : NULL;
    }
    return NULL;
}

uint32_t maps_function_at(struct maps *maps, struct code_map *code_map, uint64_t address)
{
    struct code_module *module = maps_find(maps, code_map, address, &address);
    const struct symbol *symbol = module ? symbols_find(&module->symbols, address) : NULL;
    return symbol && symbol->name && symbol->address == address
               ? code_map_function(code_map, module, address)
               : 0;
}

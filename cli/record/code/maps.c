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
    VEC_PUSH(&maps->regions, {.mapping = mapping});
}

struct reading {
    struct maps *maps;
    struct mapping previous;
    uint64_t image_start;
};

// What a file does not hold of its data comes right after it.
static bool add_if_code(const struct mapping *mapping, void *opaque)
{
    struct reading *reading = opaque;
    bool goes_on =
        reading->previous.inode && (mapping->inode == reading->previous.inode ||
                                    (!*mapping->path && mapping->start == reading->previous.end));
    reading->image_start = goes_on ? reading->image_start : mapping->start;
    reading->previous = *mapping;
    if (mapping->is_code && mapping->inode) {
        maps_map(reading->maps, *mapping);
        VEC_LAST(&reading->maps->regions).image_start = reading->image_start;
    }
    struct region *last = reading->maps->regions.count ? &VEC_LAST(&reading->maps->regions) : NULL;
    if (last && last->image_start == reading->image_start)
        last->image_end = mapping->end;
    return false;
}

void maps_read(struct maps *maps, int maps_fd)
{
    proc_search_maps(maps_fd, add_if_code, &(struct reading){.maps = maps}, &(struct mapping){0});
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

const char *maps_name_at(struct maps *maps, struct code_map *code_map, uint64_t address,
                         uint32_t size_bytes)
{
    for (size_t i = maps->regions.count; i-- > 0;) {
        struct region *region = &maps->regions.items[i];
        if (address < region->image_start || address >= region->image_end)
            continue;
        if (!region->module)
            region->module = code_map_module(code_map, maps->pid, &region->mapping);
        struct code_module *module = region->module;
        if (!module->binary)
            return NULL;
        address += (binary_segment_address(module->binary, PT_LOAD) & -(uint64_t)LEAST_PAGE_BYTES) -
                   region->image_start;
        return variables_name_pointer(&module->variables, module->binary, &module->symbols, address,
                                      size_bytes);
    }
    return NULL;
}

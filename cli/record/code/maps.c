#include "record/code/maps.h"

#include "base/text.h"
#include "record/target/preload.h"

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

struct search {
    struct maps *maps;
    struct code_map *code_map;
};

// NULL for code that is in no file. `in_file` is the address as the file has it.
static struct code_module *find_module(const struct search *search, uint64_t address,
                                       uint64_t *in_file)
{
    for (size_t i = search->maps->regions.count; i-- > 0;) {
        struct region *region = &search->maps->regions.items[i];
        const struct mapping *mapping = &region->mapping;
        if (address < mapping->start || address >= mapping->end)
            continue;
        if (!region->module)
            region->module = code_map_module(search->code_map, search->maps->pid, mapping);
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
    struct code_module *module = find_module(&(struct search){maps, code_map}, address, &address);
    const struct symbol *symbol = module ? symbols_find(&module->symbols, address) : NULL;
    return symbol && symbol->name && symbol->address == address
               ? code_map_function(code_map, module, address)
               : 0;
}

static const struct binary *find_binary(void *search, uint64_t address, uint64_t *bias)
{
    uint64_t in_file = 0;
    const struct code_module *module = find_module(search, address, &in_file);
    *bias = address - in_file;
    return module ? module->binary : NULL;
}

static bool is_named(const struct code_function *function, const char *name)
{
    return function->symbol && strcmp(function->symbol, name) == 0;
}

// Adds a frame, and before it any that tail calls have left no trace of. False if it is the last.
static bool add_frame(const struct search *search, struct namer *namer, struct unwound_frame frame,
                      struct named_stack *stack)
{
    struct code_map *code_map = namer->code_map;
    uint64_t address = 0;
    struct code_module *module = find_module(search, frame.address - frame.is_return, &address);
    id_vec *functions = &stack->functions;
    if (module && strcmp(path_base(module->path), RUNTIME_NAME) == 0) {
        stack->is_tracers |= !functions->count;
        return true;
    }
    if (!module && !namer->unknown_code)
        namer->unknown_code = code_map_pseudo_function(code_map, "[unknown]");
    // Code without a symbol or a frame table has no known start, so it goes by its module's.
    uint32_t id = !module
                      ? namer->unknown_code
                      : code_map_function(code_map, module,
                                          symbols_find(&module->symbols, address) ? address : 0);
    const struct code_function *function = &code_map->functions.items[id];
    uint64_t offset = module ? address + frame.is_return - function->address : 0;
    if (is_named(function, "start_thread") && functions->count)
        return false;
    if (!functions->count) {
        stack->leaf = id;
        stack->leaf_offset = offset;
    }
    if (functions->count && frame.is_return) {
        struct tail_chain chain =
            tailcalls_between(namer->tailcalls, code_map, id, offset, VEC_LAST(functions));
        while (chain.count)
            VEC_PUSH(functions, chain.functions[--chain.count]);
    }
    VEC_PUSH(functions, tailcalls_owner(namer->tailcalls, code_map, id));
    return true;
}

void maps_name_stack(struct maps *maps, struct namer *namer, const struct stack_sample *sample,
                     struct named_stack *stack)
{
    struct search search = {maps, namer->code_map};
    stack->functions.count = 0;
    stack->is_tracers = false;
    stack->is_whole =
        unwind(namer->unwinder, (struct code_finder){find_binary, &search}, sample, &namer->frames);
    VEC_EACH(frame, &namer->frames) {
        bool goes_on = add_frame(&search, namer, *frame, stack);
        stack->is_whole |= !goes_on;
        if (!goes_on || stack->is_tracers)
            return;
    }
    for (size_t count = stack->functions.count; count > 0; count--) {
        if (is_named(&namer->code_map->functions.items[stack->functions.items[count - 1]],
                     "main")) {
            stack->functions.count = count;
            stack->is_whole = true;
            return;
        }
    }
}

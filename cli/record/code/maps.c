#include "record/code/maps.h"

#include "base/text.h"
#include "record/target/preload.h"

void space_map(struct space *space, struct mapping mapping)
{
    size_t kept = 0;
    VEC_EACH(region, &space->regions) {
        if (region->mapping.start >= mapping.start && region->mapping.end <= mapping.end)
            free(region->mapping.path);
        else
            space->regions.items[kept++] = *region;
    }
    space->regions.count = kept;
    mapping.path = string_copy(mapping.path);
    VEC_PUSH(&space->regions, {mapping, NULL});
}

static bool add_if_code(const struct mapping *mapping, void *space)
{
    if (mapping->is_code && mapping->inode)
        space_map(space, *mapping);
    return false;
}

void space_read_maps(struct space *space, int maps_fd)
{
    proc_search_maps(maps_fd, add_if_code, space, &(struct mapping){0});
}

void space_copy(struct space *space, const struct space *from)
{
    space->regions = from->regions;
    VEC_UNSHARE(&space->regions);
    VEC_EACH(region, &space->regions)
        region->mapping.path = string_copy(region->mapping.path);
}

void space_fini(struct space *space)
{
    VEC_EACH(region, &space->regions)
        free(region->mapping.path);
    vec_fini(&space->regions);
}

struct search {
    struct space *space;
    struct catalog *catalog;
};

// NULL for code that is in no file. `in_file` is the address as the file has it.
static struct code_module *find_module(const struct search *search, uint64_t address,
                                       uint64_t *in_file)
{
    for (size_t i = search->space->regions.count; i-- > 0;) {
        struct region *region = &search->space->regions.items[i];
        const struct mapping *mapping = &region->mapping;
        if (address < mapping->start || address >= mapping->end)
            continue;
        if (!region->module)
            region->module = catalog_module(search->catalog, search->space->pid, mapping);
        const struct binary *binary = region->module->binary;
        return binary && binary_code_address(
                             binary, address - mapping->start + mapping->file_offset, in_file)
                   ? region->module
                   : NULL;
    }
    return NULL;
}

uint32_t space_function_at(struct space *space, struct catalog *catalog, uint64_t address)
{
    struct code_module *module = find_module(&(struct search){space, catalog}, address, &address);
    const struct symbol *symbol = module ? symbols_find(&module->symbols, address) : NULL;
    return symbol && symbol->name && symbol->address == address
               ? catalog_function(catalog, module, address)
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
    struct catalog *catalog = namer->catalog;
    uint64_t address = 0;
    struct code_module *module = find_module(search, frame.address - frame.is_return, &address);
    id_vec *functions = &stack->functions;
    if (module && strcmp(path_base(module->path), RUNTIME_NAME) == 0) {
        stack->is_tracers |= !functions->count;
        return true;
    }
    if (!module && !namer->unknown_code)
        namer->unknown_code = catalog_pseudo_function(catalog, "[unknown]");
    // Code without a symbol or a frame table has no known start, so it goes by its module's.
    uint32_t id = !module ? namer->unknown_code
                          : catalog_function(catalog, module,
                                             symbols_find(&module->symbols, address) ? address : 0);
    const struct code_function *function = &catalog->functions.items[id];
    uint64_t offset = module ? address + frame.is_return - function->address : 0;
    if (is_named(function, "start_thread") && functions->count)
        return false;
    if (!functions->count) {
        stack->leaf = id;
        stack->leaf_offset = offset;
    }
    if (functions->count && frame.is_return) {
        struct tail_chain chain =
            tails_between(namer->tails, catalog, id, offset, VEC_LAST(functions));
        while (chain.count)
            VEC_PUSH(functions, chain.functions[--chain.count]);
    }
    VEC_PUSH(functions, tails_owner(namer->tails, catalog, id));
    return true;
}

void space_name_stack(struct space *space, struct namer *namer, const struct snapshot *snapshot,
                      struct named_stack *stack)
{
    struct search search = {space, namer->catalog};
    stack->functions.count = 0;
    stack->is_tracers = false;
    stack->is_whole =
        unwind(namer->unwinder, (struct code_map){find_binary, &search}, snapshot, &namer->frames);
    VEC_EACH(frame, &namer->frames) {
        bool goes_on = add_frame(&search, namer, *frame, stack);
        stack->is_whole |= !goes_on;
        if (!goes_on || stack->is_tracers)
            return;
    }
    for (size_t count = stack->functions.count; count > 0; count--) {
        if (is_named(&namer->catalog->functions.items[stack->functions.items[count - 1]], "main")) {
            stack->functions.count = count;
            stack->is_whole = true;
            return;
        }
    }
}

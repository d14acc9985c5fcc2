#include "record/code/kernel_frames.h"

void kernel_frames_fini(struct kernel_frames *frames)
{
    kallsyms_fini(&frames->kallsyms);
    map_fini(&frames->by_address);
}

// Addresses stay out of the trace, as they would give the kernel's layout away.
static uint32_t function_of(struct kernel_frames *frames, struct code_map *code_map,
                            const struct kernel_symbol *symbol)
{
    uint32_t id = map_get(&frames->by_address, symbol->address);
    if (id)
        return id;
    id = code_map_add(code_map,
                      (struct code_function){code_map->functions.items[frames->root].module,
                                             .symbol = symbol->name});
    if (id)
        map_put(&frames->by_address, symbol->address, id);
    return id;
}

void kernel_frames_add(struct kernel_frames *frames, struct code_map *code_map,
                       const uint64_t *chain, size_t count, id_vec *functions)
{
    if (!frames->root)
        frames->root = code_map_pseudo_function(code_map, KERNEL_MODULE);
    id_vec all = {0};
    for (size_t i = 0; frames->root && i < count; i++) {
        const struct kernel_symbol *symbol = kallsyms_find(&frames->kallsyms, chain[i] - (i > 0));
        uint32_t id = symbol ? function_of(frames, code_map, symbol) : 0;
        if (id)
            VEC_PUSH(&all, id);
    }
    VEC_PUSH(&all, frames->root);
    VEC_EACH(id, functions)
        VEC_PUSH(&all, *id);
    vec_fini(functions);
    *functions = all;
}

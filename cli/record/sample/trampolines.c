#include "record/sample/trampolines.h"

static const struct patch_plan *plan_of(const struct code_map *code_map,
                                        const struct code_module *module)
{
    return module ? patcher_find_plan(&code_map->patcher, module->binary) : NULL;
}

// `offset` is from the start of the patch's code.
static struct code_place place_in(struct code_module *module, const struct patch_layout *layout,
                                  uint64_t offset)
{
    for (size_t i = 0; i < layout->step_count; i++)
        if (layout->steps[i].at == offset)
            return (struct code_place){module, layout->address + layout->steps[i].from, false};
    // Code in no module is unwound by its frame pointer.
    bool has_record = offset >= layout->record_start && offset < layout->record_end;
    return (struct code_place){offset < layout->hook_bytes && !has_record ? module : NULL,
                               layout->address, true};
}

// A hop's long jump lies between functions, and runs with the frame of its own function's start.
static struct code_place undo_hop(const struct patch_plan *plan, struct code_place place)
{
    const struct patch_layout *layouts = plan->layouts.items;
    size_t count = plan->layouts.count;
    for (size_t i = PARTITION_POINT(at, 0, count, layouts[at].address + INT8_MAX < place.in_file);
         i < count && layouts[i].address <= place.in_file - INT8_MIN; i++)
        if (layouts[i].hop && layouts[i].address + layouts[i].hop == place.in_file)
            return (struct code_place){place.module, layouts[i].address, true};
    return place;
}

struct code_place trampolines_locate(const trampoline_run_vec *runs, struct maps *maps,
                                     struct code_map *code_map, uint64_t address)
{
    VEC_EACH(run, runs) {
        uint64_t index = (address - run->start) / sizeof(struct trampoline);
        if (index >= run->count)
            continue;
        struct code_module *module = maps_find(maps, code_map, run->origin, &(uint64_t){0});
        const struct patch_plan *plan = plan_of(code_map, module);
        if (plan && run->first + index < plan->layouts.count)
            return place_in(module, &plan->layouts.items[run->first + index],
                            (address - run->start) % sizeof(struct trampoline) -
                                offsetof(struct trampoline, code));
    }
    struct code_place place = {0};
    place.module = maps_find(maps, code_map, address, &place.in_file);
    const struct patch_plan *plan = plan_of(code_map, place.module);
    return plan ? undo_hop(plan, place) : place;
}

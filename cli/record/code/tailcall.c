#include "record/code/tailcall.h"

#include "base/text.h"
#include "record/code/denylist.h"
#include "symbols/instructions.h"

// Such an entry jumps through memory at once, or after a few instructions.
static bool is_plt_entry(const struct binary *binary, uint64_t address)
{

    struct instruction it;
    for (int i = 0;
         i < CPU_PLT_INSTRUCTIONS && instruction_decode(binary, address, false, &it) && !it.is_call;
         i++, address += it.size_bytes)
        if (it.is_jump)
            return it.operand_address != 0;
    return false;
}

// The id of the function that starts at an address, or 0.
static uint32_t function_from(const struct code_module *module, uint64_t address)
{

    const struct symbol *symbol = symbols_find(&module->symbols, address);
    if (!symbol || symbol->address != address || symbol->imported ||
        (symbol->name ? denylist_is_thunk(symbol->name) : is_plt_entry(module->binary, address)))
        return 0;
    return module->first_id + (symbol - module->symbols.items);
}

static id_vec jumps_of(struct tailcalls *tails, const struct code_map *code_map, uint32_t id)
{
    uint32_t found = map_get(&tails->by_function, id);
    if (found)
        return tails->jumps.items[found - 1];
    const struct code_function *function = &code_map->functions.items[id];
    id_vec jumps = {0};
    struct instruction it;
    for (uint64_t offset = 0;
         offset < function->size_bytes &&
         instruction_decode(function->module->binary, function->address + offset, false, &it);
         offset += it.size_bytes) {
        uint32_t target = it.is_jump ? function_from(function->module, it.target) : 0;
        if (target && target != id && target < code_map->functions.count)
            VEC_PUSH(&jumps, target);
    }
    VEC_PUSH(&tails->jumps, jumps);
    map_put(&tails->by_function, id, tails->jumps.count);
    return jumps;
}

struct tail_chain tailcalls_between(struct tailcalls *tails, const struct code_map *code_map,
                                    uint32_t holder, uint64_t offset, uint32_t callee)
{
    enum { SEARCH_LIMIT = 64 };
    const struct code_function *function = &code_map->functions.items[holder];
    const struct code_module *module = function->module;
    uint32_t first =
        holder && module->binary
            ? function_from(module,
                            instruction_call_target(module->binary, function->address + offset))
            : 0;
    if (!first || first == callee || first >= code_map->functions.count)
        return (struct tail_chain){0};

    struct tail_chain chains[SEARCH_LIMIT];
    chains[0] = (struct tail_chain){{first}, 1};
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct tail_chain *chain = &chains[next];
        id_vec jumps = jumps_of(tails, code_map, chain->functions[chain->count - 1]);
        VEC_EACH(target, &jumps) {
            if (*target == callee)
                return *chain;
            if (count < SEARCH_LIMIT && chain->count < TAIL_LIMIT) {
                chains[count] = *chain;
                chains[count].functions[chains[count].count++] = *target;
                count++;
            }
        }
    }
    return chains[0]; // It jumps through a pointer, or to another module.
}

uint32_t tailcalls_owner(struct tailcalls *tails, const struct code_map *code_map, uint32_t id)
{
    const struct code_function *part = &code_map->functions.items[id];
    const char *suffix = part->symbol ? strstr(part->symbol, ".cold") : NULL;
    uint32_t owner = suffix ? map_get(&tails->owners, id) : id;
    if (owner || !suffix)
        return owner;
    AUTO_FREE char *name = string_slice(part->symbol, suffix - part->symbol);
    VEC_EACH(symbol, &part->module->symbols)
        if (symbol_has_name(symbol, name))
            owner =
                owner ? id
                      : function_from(part->module, symbol->address); // Namesakes leave it unknown.
    owner = owner && owner < code_map->functions.count ? owner : id;
    map_put(&tails->owners, id, owner);
    return owner;
}

void tailcalls_fini(struct tailcalls *tails)
{
    VEC_EACH(jumps, &tails->jumps)
        vec_fini(jumps);
    vec_fini(&tails->jumps);
    map_fini(&tails->by_function);
    map_fini(&tails->owners);
}

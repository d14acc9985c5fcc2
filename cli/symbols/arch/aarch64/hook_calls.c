//   bl hook   ->  nop
//   b hook    ->  b to a `ret` nearby
//   nop       ->  b past the hook, at the start of a trampoline
//
// The architecture lets only `b`, `bl`, `nop` and a few traps replace each other while they run. So
// a call by `blr`, as -fno-plt makes it, stays.
#include "symbols/hook_calls.h"

#include "base/map.h"
#include "symbols/arch/aarch64/decoded.h"
#include "symbols/imports.h"

struct search {
    const struct binary *binary;
    symbol_vec imports;
    struct map callees;   // By a direct branch's target.
    uint64_t near_return; // The latest that was found.
    hook_call_vec found;
};

static enum callee callee_of(struct search *search, uint64_t target)
{
    if (!target)
        return CALLEE_OTHER;
    if (!map_get(&search->callees, target)) {
        const struct symbol *import = imports_through_plt(search->binary, &search->imports, target);
        map_put(&search->callees, target, import ? hook_callee_named(import->name) : CALLEE_OTHER);
    }
    return map_get(&search->callees, target);
}

// What takes the place of a tail call. 0 if there is no `ret` in reach.
static uint32_t branch_to_return(struct search *search, uint64_t address)
{
    struct decoded it;
    if (!search->near_return || !a64_reaches(address, search->near_return)) {
        uint64_t at = address;
        while (a64_reaches(address, at) && decode(search->binary, at, &it) && it.word != A64_RET)
            at -= A64_BYTES;
        if (!a64_reaches(address, at) || !decode(search->binary, at, &it))
            return 0;
        search->near_return = at;
    }
    return a64_branch(A64_B, address, search->near_return);
}

static bool names_function(const struct search *search, const struct sweep *sweep,
                           const struct symbol *function)
{
    const struct symbol *import = sweep->slot ? symbols_find(&search->imports, sweep->slot) : NULL;
    return sweep->made == function->address || (import && symbol_has_name(function, import->name));
}

// A -pg hook is a function's first call. -finstrument-functions passes a function to each of its
// own.
static void search_function(struct search *search, const symbol_vec *functions, size_t index,
                            unsigned hooks)
{
    const struct symbol *function = &functions->items[index];
    size_t first = search->found.count;
    size_t enter_count = 0;
    bool is_named = false;
    struct sweep sweep;
    for (sweep_init(&sweep, search->binary, function->address, function->size_bytes);
         sweep_next(&sweep);) {
        const struct decoded *it = &sweep.it;
        bool calls = it->flow == FLOW_CALL;
        is_named |= !enter_count && names_function(search, &sweep, function);
        if ((!calls && it->flow != FLOW_JUMP) || symbol_holds(function, it->target))
            continue;
        enum callee callee = callee_of(search, it->target);
        enter_count += callee == CALLEE_ENTER;
        uint32_t off = calls && callee != CALLEE_OTHER ? A64_NOP
                       : callee == CALLEE_EXIT         ? branch_to_return(search, it->address)
                                                       : 0;
        if (off)
            VEC_PUSH(&search->found, {.address = it->address,
                                      .function = index,
                                      .on = it->word,
                                      .off = off,
                                      .is_exit = callee == CALLEE_EXIT,
                                      .is_own = callee < CALLEE_ENTER});
        if (calls && !(hooks & HOOKS_FUNCTIONS))
            break;
    }
    for (size_t i = first; i < search->found.count; i++)
        search->found.items[i].is_own |= is_named && enter_count == 1;
}

hook_call_vec hook_calls_find(const struct binary *binary, const symbol_vec *functions,
                              unsigned hooks)
{
    struct search search = {.binary = binary, .imports = imports_collect(binary)};
    for (size_t i = 0; i < functions->count; i++)
        if (!functions->items[i].imported && functions->items[i].name)
            search_function(&search, functions, i, hooks);
    vec_fini(&search.imports);
    map_fini(&search.callees);
    return search.found;
}

bool hook_call_of_patch(UNUSED const struct binary *binary, const symbol_vec *functions,
                        const struct patch *patch, struct hook_call *call)
{
    const struct symbol *function = symbols_find(functions, patch->address);
    if (function)
        *call = (struct hook_call){.address = patch->address,
                                   .function = function - functions->items,
                                   .on = A64_NOP,
                                   .off = a64_branch(A64_B, 0, trampoline_hook_bytes(patch)),
                                   .is_own = true,
                                   .in_trampoline = true};
    return function;
}

uint64_t hook_jump_target(const uint8_t bytes[CPU_PATCH_BYTES], uint64_t address)
{
    uint32_t words[CPU_PATCH_BYTES / A64_BYTES];
    memcpy(words, bytes, sizeof words);
    struct decoded first = decode_word(*words, address);
    uint64_t page = 0;
    int64_t addend = 0;
    if (decoded_address(&first, &page) && addend_of(words[1], &addend))
        return page + addend;
    return first.flow == FLOW_JUMP ? first.target : 0;
}

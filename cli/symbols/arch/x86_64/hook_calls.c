//   e8 call DISTANCE       ->  a9 test $NUMBER, %eax
//   ff 15 call *WORD       ->  85 15 test %edx, WORD
//   e9, ff 25 a tail call  ->  c3 ret
//
// A test sets the flags. Only hand-written code could have a use for them at its entry.
#include "symbols/hook_calls.h"

#include "base/map.h"
#include "symbols/arch/x86_64/decoded.h"
#include "symbols/imports.h"
#include "symbols/inspect.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    BY_WORD = 0xff,
    TEST_NUMBER = 0xa9,
    TEST_WORD = 0x85,
    RETURN = 0xc3
};
struct search {
    const struct binary *binary;
    symbol_vec imports;
    struct map callees; // By a direct branch's target.
    hook_call_vec found;
};

static const char *import_at(const struct search *search, uint64_t slot)
{
    const struct symbol *import = symbols_find(&search->imports, slot);
    return import && import->address == slot && import->name ? import->name : "";
}

// The address of an operand in memory that is given by its distance, or 0.
static uint64_t operand_address(const struct decoded *it, uint64_t end)
{
    enum { BY_DISTANCE = 5 };
    bool has_one = it->is.attributes & ZYDIS_ATTRIB_HAS_MODRM && it->is.raw.modrm.mod == 0 &&
                   it->is.raw.modrm.rm == BY_DISTANCE;
    return has_one ? end + it->is.raw.disp.value : 0;
}

static enum callee callee_through(const struct search *search, uint64_t slot)
{
    return hook_callee_named(import_at(search, slot));
}

// An entry of the PLT may begin with endbr64, and with mold a move to r11.
static enum callee callee_at(const struct search *search, uint64_t address)
{
    struct decoded it;
    for (int i = 0; i < 3 && decode(search->binary, address, &it); i++) {
        address += it.is.length;
        if (it.is.mnemonic == ZYDIS_MNEMONIC_JMP)
            return callee_through(search, operand_address(&it, address));
        if (it.is.mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
            (it.is.mnemonic != ZYDIS_MNEMONIC_MOV ||
             it.operands->type != ZYDIS_OPERAND_TYPE_REGISTER ||
             it.operands->reg.value != ZYDIS_REGISTER_R11D))
            break;
    }
    return CALLEE_OTHER;
}

static enum callee callee_of(struct search *search, const struct sweep *sweep)
{
    uint64_t target = decoded_target(&sweep->it, sweep->end);
    if (!target)
        return callee_through(search, operand_address(&sweep->it, sweep->end));
    if (sweep->it.is.length < CPU_PATCH_BYTES)
        return CALLEE_OTHER;
    if (!map_get(&search->callees, target))
        map_put(&search->callees, target, callee_at(search, target));
    return map_get(&search->callees, target);
}

// Whether the code that follows sets the flags before it could read them or pass them on.
static bool spoils_flags(struct sweep sweep)
{
    while (sweep_next(&sweep)) {
        switch (sweep.it.is.mnemonic) {
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB:
        case ZYDIS_MNEMONIC_CMP:
        case ZYDIS_MNEMONIC_TEST:
        case ZYDIS_MNEMONIC_AND:
        case ZYDIS_MNEMONIC_OR:
        case ZYDIS_MNEMONIC_XOR:
        case ZYDIS_MNEMONIC_NEG:
        case ZYDIS_MNEMONIC_IMUL:
        case ZYDIS_MNEMONIC_CALL:
            return true;
        case ZYDIS_MNEMONIC_LEA:
        case ZYDIS_MNEMONIC_PUSH:
        case ZYDIS_MNEMONIC_NOP:
        case ZYDIS_MNEMONIC_ENDBR64:
            break;
        default:
            if (sweep.it.is.meta.category != ZYDIS_CATEGORY_DATAXFER)
                return false;
        }
    }
    return false;
}

static bool names_function(const struct search *search, const struct sweep *sweep,
                           const struct symbol *function)
{
    uint64_t address = operand_address(&sweep->it, sweep->end);
    return address == function->address || sweep->it.is.raw.imm[0].value.u == function->address ||
           (address && function->name && strcmp(import_at(search, address), function->name) == 0);
}

static struct hook_call switch_for(const struct sweep *sweep)
{
    bool is_direct = decoded_target(&sweep->it, sweep->end);
    return (struct hook_call){.address = sweep->end - CPU_PATCH_BYTES - !is_direct,
                              .on = sweep->it.is.opcode,
                              .off = sweep->it.is.mnemonic == ZYDIS_MNEMONIC_JMP ? RETURN
                                     : is_direct                                 ? TEST_NUMBER
                                                                                 : TEST_WORD};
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
    for (struct sweep sweep = sweep_of(search->binary, function, false); sweep_next(&sweep);) {
        bool calls = sweep.it.is.mnemonic == ZYDIS_MNEMONIC_CALL;
        if (!calls && sweep.it.is.mnemonic != ZYDIS_MNEMONIC_JMP) {
            is_named |=
                !enter_count && hooks & HOOKS_FUNCTIONS && names_function(search, &sweep, function);
            continue;
        }
        enum callee callee = callee_of(search, &sweep);
        enter_count += callee == CALLEE_ENTER;
        if (callee == CALLEE_EXIT ||
            (calls && callee != CALLEE_OTHER && (callee != CALLEE_FENTRY || spoils_flags(sweep)))) {
            struct hook_call call = switch_for(&sweep);
            call.function = index;
            call.is_exit = callee == CALLEE_EXIT;
            call.is_own = callee < CALLEE_ENTER;
            VEC_PUSH(&search->found, call);
        }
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

bool hook_call_of_patch(const struct binary *binary, const symbol_vec *functions,
                        const struct patch *patch, struct hook_call *call)
{
    const struct symbol *function = symbols_find(functions, patch->address);
    if (!function || !spoils_flags(sweep_of(binary, function, false)))
        return false;
    bool is_call = patch->form == CPU_PATCH_CALL;
    *call = (struct hook_call){.address = patch->address + patch->hop,
                               .function = function - functions->items,
                               .on = is_call ? CALL : BY_WORD,
                               .off = is_call ? TEST_NUMBER : TEST_WORD,
                               .is_own = true,
                               .in_trampoline = !is_call};
    return true;
}

uint64_t hook_jump_target(const uint8_t bytes[CPU_PATCH_BYTES], uint64_t address)
{
    int32_t distance;
    memcpy(&distance, bytes + 1, sizeof distance);
    return *bytes == JUMP ? address + CPU_PATCH_BYTES + distance : 0;
}

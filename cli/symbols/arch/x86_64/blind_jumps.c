// Follows what each register holds, from the top of a run of instructions to its jump. A target is
// accounted for if it is a whole pointer, or comes from a table in the way that compilers use:
//
//   movslq (%rdx,%rax,4), %rax     an entry
//   add    %rdx, %rax              a case
//   jmp    *%rax
//
// A sum that is made in another run, or stored first, looks like a pointer here. But it needs a
// label to add to, so every jump is blind in a function that takes the address of one.
#include "symbols/arch/x86_64/blind_jumps.h"

#include "base/text.h"

enum { REGISTER_COUNT = ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_RAX + 1 };

struct value {
    enum { VALUE_POINTER, VALUE_ENTRY, VALUE_CASE, VALUE_COMPUTED } kind;
    ZydisRegister table; // Of an entry: the register that it was loaded through.
};

struct values {
    struct value by_register[REGISTER_COUNT];
};

static bool is_general(ZydisRegister whole)
{
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
}

static struct value value_in(const struct values *values, ZydisRegister whole)
{
    return is_general(whole) ? values->by_register[whole - ZYDIS_REGISTER_RAX]
                             : (struct value){.kind = VALUE_POINTER};
}

static struct value value_of(const struct values *values, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? value_in(values, operand->reg.value)
                                                        : (struct value){.kind = VALUE_POINTER};
}

static bool is_entry_of(struct value value, ZydisRegister table)
{
    return value.kind == VALUE_ENTRY && value.table == table;
}

static struct value sum_of(const struct values *values, ZydisRegister a, ZydisRegister b)
{
    bool is_case = is_entry_of(value_in(values, a), b) || is_entry_of(value_in(values, b), a);
    return (struct value){.kind = is_case ? VALUE_CASE : VALUE_COMPUTED};
}

// What an instruction leaves in its first operand.
static struct value result_of(const struct values *values, const struct decoded *it)
{
    const ZydisDecodedOperand *to = &it->operands[0];
    const ZydisDecodedOperand *from = &it->operands[1];
    ZydisMnemonic mnemonic = it->is.mnemonic;
    bool is_whole = is_general(to->reg.value);
    if (mnemonic == ZYDIS_MNEMONIC_POP)
        return (struct value){.kind = VALUE_POINTER};
    if (mnemonic == ZYDIS_MNEMONIC_MOV && (is_whole || from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE))
        return value_of(values, from);
    if (it->is.meta.category == ZYDIS_CATEGORY_CMOV && is_whole &&
        value_of(values, to).kind == VALUE_POINTER)
        return value_of(values, from);
    if (mnemonic == ZYDIS_MNEMONIC_MOVSXD && from->type == ZYDIS_OPERAND_TYPE_MEMORY &&
        !from->mem.disp.value)
        return (struct value){VALUE_ENTRY, from->mem.base};
    if (mnemonic == ZYDIS_MNEMONIC_ADD && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return sum_of(values, to->reg.value, from->reg.value);
    if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base == ZYDIS_REGISTER_RIP)
        return (struct value){.kind = VALUE_POINTER};
    if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.scale == 1 && !from->mem.disp.value)
        return sum_of(values, from->mem.base, from->mem.index);
    return (struct value){.kind = VALUE_COMPUTED};
}

static void step(struct values *values, const struct decoded *it)
{
    if (decoded_leaves(it) || it->is.mnemonic == ZYDIS_MNEMONIC_CALL) {
        *values = (struct values){0};
        return;
    }
    for (size_t i = 0; i < it->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &it->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        ZydisRegister whole = register_whole(operand->reg.value);
        if (is_general(whole))
            values->by_register[whole - ZYDIS_REGISTER_RAX] =
                i ? (struct value){.kind = VALUE_COMPUTED} : result_of(values, it);
    }
}

bool blind_jumps_is_thunk(const struct symbol *function)
{
    static const char *const thunks[] = {"__x86_indirect_thunk", "__llvm_retpoline", NULL};
    return function && function->name && text_prefix_size(function->name, thunks);
}

// A thunk's name ends in the register that it jumps through.
static struct value value_for_thunk(const struct values *values, const struct symbol *thunk)
{
    for (ZydisRegister whole = ZYDIS_REGISTER_RAX; is_general(whole); whole++)
        if (strcmp(strrchr(thunk->name, '_') + 1, ZydisRegisterGetString(whole)) == 0)
            return value_in(values, whole);
    return (struct value){.kind = VALUE_COMPUTED};
}

void blind_jumps_find(const struct binary *binary, const symbol_vec *functions,
                      const struct symbol *function, struct jump_evidence evidence,
                      blind_jump_vec *jumps)
{
    struct values values = {0};
    for (struct sweep sweep = sweep_of(binary, function, true); sweep_next(&sweep);
         step(&values, &sweep.it)) {
        uint64_t target = decoded_target(&sweep.it, sweep.end);
        if (sweep.it.is.mnemonic != ZYDIS_MNEMONIC_JMP)
            continue;
        const struct symbol *reached = target ? symbols_find(functions, target) : NULL;
        if (target && !blind_jumps_is_thunk(reached))
            continue;
        struct value value =
            reached ? value_for_thunk(&values, reached) : value_of(&values, sweep.it.operands);
        bool is_known =
            value.kind == VALUE_POINTER || (value.kind == VALUE_CASE && evidence.has_table);
        if (!is_known || evidence.takes_label)
            VEC_PUSH(jumps, {function->address, return_slots_frame_rule(binary, sweep.address)});
    }
}

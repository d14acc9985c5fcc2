#include "symbols/arch/x86_64/decoded.h"
#include "symbols/instructions.h"

enum { MOST_INSTRUCTIONS = 256, NO_REGISTER = 16 };

static unsigned number_of(ZydisRegister part)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    unsigned index = register_whole(part) - ZYDIS_REGISTER_RAX;
    return index < COUNT_OF(numbers) ? numbers[index] : NO_REGISTER;
}

static bool is_low_register(const ZydisDecodedOperand *it)
{
    return it->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(it->reg.value) != NO_REGISTER &&
           (it->reg.value < ZYDIS_REGISTER_AH || it->reg.value > ZYDIS_REGISTER_BH);
}

static bool is_plain_memory(const ZydisDecodedOperand *it)
{
    return it->type == ZYDIS_OPERAND_TYPE_MEMORY && !it->mem.index;
}

static void add_moves(const struct decoded *decoded, move_vec *moves)
{
    const ZydisDecodedOperand *to = decoded->operands;
    const ZydisDecodedOperand *from = to + 1;
    ZydisMnemonic name = decoded->is.mnemonic;
    bool is_move = name == ZYDIS_MNEMONIC_MOV || name == ZYDIS_MNEMONIC_MOVZX;
    if (is_move && is_low_register(to) && is_low_register(from))
        VEC_PUSH(moves, {MOVE_COPY, number_of(to->reg.value), number_of(from->reg.value), 0,
                         from->size / 8U});
    else if (is_move && is_low_register(to) && is_plain_memory(from))
        VEC_PUSH(moves, {MOVE_LOAD, number_of(to->reg.value), number_of(from->mem.base),
                         from->mem.disp.value, from->size / 8U});
    else if (is_move && is_plain_memory(to) && is_low_register(from))
        VEC_PUSH(moves, {MOVE_STORE, number_of(from->reg.value), number_of(to->mem.base),
                         to->mem.disp.value, to->size / 8U});
    else if (name == ZYDIS_MNEMONIC_AND && is_low_register(to) &&
             from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->imm.value.u == 1)
        VEC_PUSH(moves, {MOVE_COPY, number_of(to->reg.value), number_of(to->reg.value), 0, 1});
    else
        for (; to < decoded->operands + decoded->is.operand_count; to++)
            if (to->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                VEC_PUSH(moves, {MOVE_SPOIL, .target = number_of(to->reg.value)});
}

move_vec instructions_moves(const struct binary *binary, uint64_t address)
{
    move_vec moves = {0};
    struct decoded decoded;
    for (int i = 0;
         i < MOST_INSTRUCTIONS && decode(binary, address, &decoded) && !decoded.is.meta.branch_type;
         i++, address += decoded.is.length)
        add_moves(&decoded, &moves);
    return moves;
}

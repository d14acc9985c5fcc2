#include "symbols/instructions.h"

#include <Zydis/Zydis.h>

static void format(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                   uint64_t address, struct instruction *instruction)
{
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterFormatInstruction(&formatter, decoded, operands, decoded->operand_count_visible,
                                    instruction->text, sizeof instruction->text, address, NULL);
}

static bool decode(const struct binary *binary, uint64_t address, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand *operands)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &size);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return bytes && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, decoded, operands));
}

bool instruction_decode(const struct binary *binary, uint64_t address, bool with_text,
                        struct instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(binary, address, &decoded, operands))
        return false;
    ZydisInstructionCategory category = decoded.meta.category;
    *instruction = (struct instruction){
        .size_bytes = decoded.length,
        .is_call = category == ZYDIS_CATEGORY_CALL,
        .is_jump = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR,
    };
    for (const ZydisDecodedOperand *it = operands; it < operands + decoded.operand_count_visible;
         it++) {
        if (it->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && it->imm.is_relative)
            ZydisCalcAbsoluteAddress(&decoded, it, address, &instruction->target);
        if (it->type == ZYDIS_OPERAND_TYPE_MEMORY && it->mem.base == ZYDIS_REGISTER_RIP)
            ZydisCalcAbsoluteAddress(&decoded, it, address, &instruction->operand_address);
    }
    if (with_text)
        format(&decoded, operands, address, instruction);
    return true;
}

uint64_t instruction_call_target(const struct binary *binary, uint64_t return_address)
{
    enum { CALL_OPCODE = 0xe8, CALL_BYTES = 5 };
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, return_address - CALL_BYTES, &size);
    if (!bytes || size < CALL_BYTES || *bytes != CALL_OPCODE)
        return 0;
    int32_t distance;
    memcpy(&distance, bytes + 1, sizeof distance);
    return return_address + distance;
}

// Other bytes would have to match these two, and then the very distance to a slot.
branch_vec instructions_through(const struct binary *binary, const symbol_vec *slots)
{
    enum { OPCODE = 0xff, CALL_BY_DISTANCE = 0x15, JUMP_BY_DISTANCE = 0x25, BRANCH_BYTES = 6 };
    branch_vec branches = {0};
    for (uint64_t address = binary->code_start; address < binary->code_end;) {
        size_t size = 1;
        const uint8_t *bytes = binary_bytes_at(binary, address, &size);
        size = MIN(size, binary->code_end - address);
        for (size_t at = 0; bytes && at + BRANCH_BYTES <= size; at++) {
            if (bytes[at] != OPCODE ||
                (bytes[at + 1] != CALL_BY_DISTANCE && bytes[at + 1] != JUMP_BY_DISTANCE))
                continue;
            int32_t distance;
            memcpy(&distance, bytes + at + 2, sizeof distance);
            uint64_t slot = address + at + BRANCH_BYTES + distance;
            const struct symbol *found = symbols_find(slots, slot);
            if (found && found->address == slot)
                VEC_PUSH(&branches, {address + at + 2, slot});
        }
        address = bytes ? address + size : (address | 0xfff) + 1;
    }
    return branches;
}

static void spoil(struct spoilt_registers *spoilt, ZydisRegister written)
{
    static const ZydisRegister arguments[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
                                              ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX,
                                              ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, written);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        spoilt->integers |= (unsigned)(whole == arguments[i]) << i;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM7)
        spoilt->floats |= 1U << (whole - ZYDIS_REGISTER_ZMM0);
}

struct spoilt_registers instructions_spoil(const struct binary *binary, uint64_t address)
{
    enum { LONGEST_PROLOGUE = 256 };
    struct spoilt_registers spoilt = {0};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    for (int i = 0; i < LONGEST_PROLOGUE && decode(binary, address, &decoded, operands) &&
                    decoded.meta.category != ZYDIS_CATEGORY_CALL;
         i++, address += decoded.length)
        for (const ZydisDecodedOperand *it = operands; it < operands + decoded.operand_count; it++)
            if (it->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                spoil(&spoilt, it->reg.value);
    return spoilt;
}

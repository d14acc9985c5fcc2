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

bool instruction_decode(const struct binary *binary, uint64_t address, bool with_text,
                        struct instruction *instruction)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &size);
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!bytes || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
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

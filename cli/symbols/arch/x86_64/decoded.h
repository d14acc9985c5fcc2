// One instruction, as Zydis has it. Only this file knows how Zydis 3 differs from Zydis 4.
#pragma once

#include <Zydis/Zydis.h>

#include "symbols/binary.h"

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint8_t visible_count; // Of those, which come first.
    const uint8_t *bytes;
};

#if FTRACE_ZYDIS_MAJOR >= 4

// False if the bytes are no instruction. Leaving out the operands halves the time.
static inline bool decode_bytes(const uint8_t *bytes, size_t size, bool with_operands,
                                struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZyanStatus status =
        with_operands
            ? ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->is, decoded->operands)
            : ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded->is);
    decoded->bytes = bytes;
    decoded->visible_count = decoded->is.operand_count_visible;
    return ZYAN_SUCCESS(status);
}

static inline void decoded_format(const struct decoded *decoded, const ZydisFormatter *formatter,
                                  uint64_t address, char *text, size_t size)
{
    ZydisFormatterFormatInstruction(formatter, &decoded->is, decoded->operands,
                                    decoded->visible_count, text, size, address, NULL);
}

#else

static inline bool decode_bytes(const uint8_t *bytes, size_t size, bool with_operands,
                                struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_ADDRESS_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeBuffer(&decoder, bytes, size, &decoded->is)))
        return false;
    decoded->bytes = bytes;
    decoded->visible_count = 0;
    if (with_operands)
        memcpy(decoded->operands, decoded->is.operands, sizeof decoded->operands);
    for (size_t i = 0; i < decoded->is.operand_count; i++)
        decoded->visible_count +=
            decoded->is.operands[i].visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    return true;
}

static inline void decoded_format(const struct decoded *decoded, const ZydisFormatter *formatter,
                                  uint64_t address, char *text, size_t size)
{
    ZydisFormatterFormatInstruction(formatter, &decoded->is, text, size, address);
}

#endif

// False if the bytes there are no instruction.
static inline bool decode(const struct binary *binary, uint64_t address, struct decoded *decoded)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &size);
    return bytes && decode_bytes(bytes, size, true, decoded);
}

// Goes through a function's instructions in order.
struct sweep {
    const uint8_t *bytes;
    size_t left_bytes; // More than 0 at the end, if the rest is no instruction.
    bool with_operands;
    struct decoded it;
    uint64_t address; // Of that.
    uint64_t end;
};

static inline struct sweep sweep_of(const struct binary *binary, const struct symbol *function,
                                    bool with_operands)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, function->address, &size);
    return (struct sweep){.bytes = bytes,
                          .left_bytes = MIN(size, function->size_bytes),
                          .with_operands = with_operands,
                          .end = function->address};
}

static inline bool sweep_next(struct sweep *sweep)
{
    if (!sweep->left_bytes ||
        !decode_bytes(sweep->bytes, sweep->left_bytes, sweep->with_operands, &sweep->it))
        return false;
    sweep->bytes += sweep->it.is.length;
    sweep->left_bytes -= sweep->it.is.length;
    sweep->address = sweep->end;
    sweep->end += sweep->it.is.length;
    return true;
}

// Where a direct call or jump that ends at `end` goes. 0 for any other instruction.
static inline uint64_t decoded_target(const struct decoded *it, uint64_t end)
{
    return it->is.raw.imm[0].is_relative ? end + it->is.raw.imm[0].value.s : 0;
}

static inline bool decoded_is_trap(const struct decoded *it)
{
    ZydisMnemonic mnemonic = it->is.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3 ||
           mnemonic == ZYDIS_MNEMONIC_HLT;
}

// Whether the next instruction can only be reached from elsewhere.
static inline bool decoded_leaves(const struct decoded *it)
{
    return it->is.mnemonic == ZYDIS_MNEMONIC_RET || it->is.mnemonic == ZYDIS_MNEMONIC_JMP;
}

static inline ZydisRegister register_whole(ZydisRegister part)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static inline bool register_survives_calls(ZydisRegister whole)
{
    return whole == ZYDIS_REGISTER_RBX || whole == ZYDIS_REGISTER_RBP ||
           (whole >= ZYDIS_REGISTER_R12 && whole <= ZYDIS_REGISTER_R15);
}

// The actions of an instruction on a whole register.
static inline unsigned decoded_uses(const struct decoded *it, ZydisRegister whole)
{
    unsigned actions = 0;
    const ZydisDecodedOperand *operands = it->operands;
    bool clears = it->is.mnemonic == ZYDIS_MNEMONIC_XOR &&
                  operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                  operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                  operands[0].reg.value == operands[1].reg.value;
    for (const ZydisDecodedOperand *at = operands; at < operands + it->is.operand_count; at++) {
        if (at->type == ZYDIS_OPERAND_TYPE_REGISTER && register_whole(at->reg.value) == whole)
            actions |= clears ? ZYDIS_OPERAND_ACTION_WRITE : at->actions;
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (at->mem.base == whole || at->mem.index == whole))
            actions |= ZYDIS_OPERAND_ACTION_READ;
    }
    return actions;
}

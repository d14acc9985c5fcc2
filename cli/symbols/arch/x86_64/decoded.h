// One instruction, as Zydis has it.
#pragma once

#include <Zydis/Zydis.h>

#include "symbols/binary.h"

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const uint8_t *bytes;
};

// False if the bytes there are no instruction.
static inline bool decode(const struct binary *binary, uint64_t address, struct decoded *decoded)
{
    size_t size = 0;
    decoded->bytes = binary_bytes_at(binary, address, &size);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoded->bytes && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, decoded->bytes, size,
                                                                 &decoded->is, decoded->operands));
}

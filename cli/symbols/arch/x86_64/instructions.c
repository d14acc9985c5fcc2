#include "symbols/instructions.h"

#include "symbols/arch/x86_64/decoded.h"

static void format(const struct decoded *decoded, uint64_t address, struct instruction *instruction)
{
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    decoded_format(decoded, &formatter, address, instruction->text, sizeof instruction->text);
}

bool instruction_decode(const struct binary *binary, uint64_t address, bool with_text,
                        struct instruction *instruction)
{
    struct decoded decoded;
    if (!decode(binary, address, &decoded))
        return false;
    ZydisInstructionCategory category = decoded.is.meta.category;
    *instruction = (struct instruction){
        .size_bytes = decoded.is.length,
        .is_call = category == ZYDIS_CATEGORY_CALL,
        .is_jump = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR,
    };
    for (const ZydisDecodedOperand *it = decoded.operands;
         it < decoded.operands + decoded.visible_count; it++) {
        if (it->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && it->imm.is_relative)
            ZydisCalcAbsoluteAddress(&decoded.is, it, address, &instruction->target);
        if (it->type == ZYDIS_OPERAND_TYPE_MEMORY && it->mem.base == ZYDIS_REGISTER_RIP)
            ZydisCalcAbsoluteAddress(&decoded.is, it, address, &instruction->operand_address);
    }
    if (with_text)
        format(&decoded, address, instruction);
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

uint64_t instructions_described_start(UNUSED const struct binary *binary, uint64_t address)
{
    return address;
}

enum signing instructions_signing(UNUSED const struct binary *binary, UNUSED uint64_t address,
                                  UNUSED size_t size)
{
    return SIGNING_NONE;
}

// Whether what follows a load calls its register and does nothing else with it, until it is gone.
static bool is_only_called(const struct binary *binary, uint64_t address)
{
    enum { MOST_INSTRUCTIONS = 4096 };
    struct decoded it;
    if (!decode(binary, address, &it))
        return false;
    ZydisRegister held = it.operands->reg.value;
    bool survives_calls = register_survives_calls(held);
    bool is_called = false;
    for (int i = 0; i < MOST_INSTRUCTIONS && decode(binary, address += it.is.length, &it); i++) {
        unsigned actions = decoded_uses(&it, held);
        bool branches =
            it.is.mnemonic == ZYDIS_MNEMONIC_CALL || it.is.mnemonic == ZYDIS_MNEMONIC_JMP;
        bool calls = branches && actions && it.operands->type == ZYDIS_OPERAND_TYPE_REGISTER;
        is_called |= calls;
        if (actions && !calls)
            return is_called && !(actions & ZYDIS_OPERAND_ACTION_MASK_READ);
        if (!survives_calls && (branches || it.is.meta.category == ZYDIS_CATEGORY_RET))
            return is_called;
    }
    return false;
}

// Other bytes would have to match these two, and then the very distance to a slot.
branch_vec instructions_through(const struct binary *binary, const symbol_vec *slots)
{
    enum { OPCODE = 0xff, CALL_BY_DISTANCE = 0x15, JUMP_BY_DISTANCE = 0x25, BRANCH_BYTES = 6 };
    enum {
        WIDE_PREFIX = 0x48,
        PREFIX_MASK = 4,
        LOAD = 0x8b,
        BY_DISTANCE = 5,
        REGISTER_MASK = 0x38
    };
    branch_vec branches = {0};
    for (uint64_t address = binary->code_start; address < binary->code_end;) {
        size_t size = 1;
        const uint8_t *bytes = binary_bytes_at(binary, address, &size);
        size = MIN(size, binary->code_end - address);
        for (size_t at = 0; bytes && at + BRANCH_BYTES <= size; at++) {
            bool branches_there = bytes[at] == OPCODE && (bytes[at + 1] == CALL_BY_DISTANCE ||
                                                          bytes[at + 1] == JUMP_BY_DISTANCE);
            bool loads = bytes[at] == LOAD && (bytes[at + 1] & ~REGISTER_MASK) == BY_DISTANCE &&
                         at && (bytes[at - 1] & ~PREFIX_MASK) == WIDE_PREFIX;
            if (!branches_there && !loads)
                continue;
            int32_t distance;
            memcpy(&distance, bytes + at + 2, sizeof distance);
            uint64_t got_slot = address + at + BRANCH_BYTES + distance;
            const struct symbol *found = symbols_find(slots, got_slot);
            if (found && found->address == got_slot)
                VEC_PUSH(&branches,
                         {.operand = address + at + 2,
                          .got_slot = got_slot,
                          .escapes = loads && !is_only_called(binary, address + at - 1)});
        }
        address = bytes ? address + size : (address | 0xfff) + 1;
    }
    return branches;
}

static bool is_fetched(ZydisRegister part, struct fetch fetch)
{
    static const ZydisRegister arguments[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
                                              ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX,
                                              ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};
    ZydisRegister whole = register_whole(part);
    if (fetch.kind == FETCH_FLOAT)
        return fetch.number < CPU_VECTOR_REGISTERS && whole - ZYDIS_REGISTER_ZMM0 == fetch.number;
    return fetch.number < COUNT_OF(arguments) && whole == arguments[fetch.number];
}

// Only clang's prologues write to such a register, and seldom.
unsigned instructions_follow(const struct binary *binary, uint64_t address, struct fetch *fetch)
{
    enum { LONGEST_PROLOGUE = 256 };
    struct decoded decoded;
    for (int i = 0; i < LONGEST_PROLOGUE && decode(binary, address, &decoded) &&
                    decoded.is.meta.category != ZYDIS_CATEGORY_CALL;
         i++, address += decoded.is.length)
        for (const ZydisDecodedOperand *it = decoded.operands;
             it < decoded.operands + decoded.is.operand_count; it++)
            if (it->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && is_fetched(it->reg.value, *fetch))
                return 0;
    return sizeof(uint64_t);
}

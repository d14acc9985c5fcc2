#include "symbols/instructions.h"

#include <capstone/capstone.h>
#include <inttypes.h>

#include "symbols/arch/aarch64/decoded.h"
#include "symbols/return_slots.h"

// What Capstone does not know is shown as an assembler would take it.
static void format(const struct decoded *it, struct instruction *instruction)
{
    csh handle = 0;
    cs_insn *found = NULL;
    if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) == CS_ERR_OK &&
        cs_disasm(handle, (const uint8_t *)&it->word, sizeof it->word, it->address, 1, &found)) {
        snprintf(instruction->text, sizeof instruction->text, "%.24s%s%.100s", found->mnemonic,
                 *found->op_str ? " " : "", found->op_str);
        cs_free(found, 1);
    } else {
        snprintf(instruction->text, sizeof instruction->text, ".inst 0x%08" PRIx32, it->word);
    }
    cs_close(&handle);
}

// The few instructions before it have put the address together.
static uint64_t slot_of(const struct binary *binary, uint64_t address)
{
    uint64_t before = (CPU_PLT_INSTRUCTIONS - 1) * (uint64_t)A64_BYTES;
    struct sweep sweep;
    sweep_init(&sweep, binary, address - before, before + A64_BYTES);
    while (sweep_next(&sweep)) {
    }
    return sweep.it.address == address ? sweep.slot : 0;
}

bool instruction_decode(const struct binary *binary, uint64_t address, bool with_text,
                        struct instruction *instruction)
{
    struct decoded it;
    if (!decode(binary, address, &it))
        return false;
    *instruction = (struct instruction){
        .size_bytes = A64_BYTES,
        .is_call = it.flow == FLOW_CALL,
        .is_jump = it.flow == FLOW_JUMP || it.flow == FLOW_CONDITIONAL,
        .target = it.target,
        .operand_address =
            decoded_is_indirect(&it) || a64_is_load(it.word) ? slot_of(binary, address) : 0};
    if (with_text)
        format(&it, instruction);
    return true;
}

uint64_t instruction_call_target(const struct binary *binary, uint64_t return_address)
{
    struct decoded it;
    return decode(binary, return_address - A64_BYTES, &it) && it.flow == FLOW_CALL ? it.target : 0;
}

// gcc before 13 begins both after the padding and its landing pad.
uint64_t instructions_described_start(const struct binary *binary, uint64_t address)
{
    struct decoded it;
    uint64_t first =
        address + (decode(binary, address, &it) && decoded_is_bti(&it) ? A64_BYTES : 0);
    uint64_t end = first;
    while (decode(binary, end, &it) && it.word == A64_NOP)
        end += A64_BYTES;
    return end > first && !return_slots_frame_rule(binary, address).end ? end : address;
}

// The later kinds mix the pc into the signature.
enum signing instructions_signing(const struct binary *binary, uint64_t address, size_t size)
{
    size_t left = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &left);
    uint32_t word;
    for (size_t at = 0; bytes && at + sizeof word <= MIN(size, left); at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word == A64_PACIASP || word == 0xdac103fe) // pacia x30, sp
            return SIGNING_KEY_A;
        if (word == A64_PACIBSP || word == 0xdac107fe)
            return SIGNING_KEY_B;
        if (word == 0xd50324ff || word == 0xdac1a3fe || word == 0xdac1a7fe) // pacm, paci[ab]sppc
            return SIGNING_OTHER;
    }
    return SIGNING_NONE;
}

// Whether what follows a load calls its register and does nothing else with it, until it is gone.
static bool is_only_called(const struct binary *binary, const struct decoded *load)
{
    enum { MOST_INSTRUCTIONS = 4096 };
    uint32_t held = 1U << RD(load->word);
    bool is_called = false;
    struct decoded it = *load;
    for (int i = 0; i < MOST_INSTRUCTIONS && decode(binary, it.address + A64_BYTES, &it); i++) {
        struct effects effects = effects_of(it.word);
        bool calls = decoded_is_indirect(&it) && effects.reads & held;
        is_called |= calls;
        if ((effects.reads | effects.writes) & held && !calls)
            return is_called && !(effects.reads & held);
        if (!(held & SURVIVING_REGISTERS) && (it.flow == FLOW_CALL || decoded_leaves(&it)))
            return is_called;
    }
    return false;
}

// Each is a load, after the `adrp` of its page.
branch_vec instructions_through(const struct binary *binary, const symbol_vec *slots)
{
    branch_vec branches = {0};
    for (uint64_t address = binary->code_start; address < binary->code_end;) {
        struct sweep sweep;
        sweep_init(&sweep, binary, address, binary->code_end - address);
        address = sweep.left_bytes ? address + sweep.left_bytes : (address | 0xfff) + 1;
        while (sweep_next(&sweep)) {
            const struct symbol *found =
                sweep.slot && a64_is_load(sweep.it.word) ? symbols_find(slots, sweep.slot) : NULL;
            if (found && found->address == sweep.slot)
                VEC_PUSH(&branches, {.operand = sweep.it.address,
                                     .got_slot = sweep.slot,
                                     .escapes = !is_only_called(binary, &sweep.it)});
        }
    }
    return branches;
}

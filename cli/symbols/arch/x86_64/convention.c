// The System V rules, from section 3.2.3 of the x86-64 psABI.
#include "symbols/convention.h"

#include <cpu.h>

#include "symbols/arch/x86_64/decoded.h"

enum { WORD_BYTES = 8, DWARF_FIRST_VECTOR = 17 };

static const struct {
    const char *name;
    unsigned dwarf_number;
} integer_registers[CPU_ARGUMENT_REGISTERS] = {{"rdi", 5}, {"rsi", 4}, {"rdx", 1},
                                               {"rcx", 2}, {"r8", 8},  {"r9", 9}};

static const struct place x87_top = {
    PLACE_REGISTERS,
    .words = {{FETCH_FLOAT, .number = CPU_X87_WORD}, {FETCH_FLOAT, .number = CPU_X87_WORD + 1}}};

static bool is_in_memory(const struct shape *shape)
{
    return shape->is_misaligned ||
           (shape->size_bytes > 2 * (size_t)WORD_BYTES && !shape->is_wide_float);
}

// Takes a register for each word from the next free ones.
static struct place take_registers(struct convention *next, const struct shape *shape)
{
    struct place place = {.kind = PLACE_REGISTERS};
    if (shape->by_reference)
        place.words[0] = (struct fetch){FETCH_REGISTER, .number = next->integers++};
    else if (shape->is_wide_float)
        place.words[0] = (struct fetch){FETCH_FLOAT, .number = next->floats++};
    for (size_t i = 0; i < 2 && !shape->by_reference && !shape->is_wide_float; i++) {
        if (shape->has_integer[i])
            place.words[i] = (struct fetch){FETCH_REGISTER, .number = next->integers++};
        else if (shape->has_float[i])
            place.words[i] = (struct fetch){FETCH_FLOAT, .number = next->floats++};
    }
    return place;
}

struct place convention_result(struct convention *convention, const struct shape *shape)
{
    convention->is_lost = shape->is_unknown;
    if (shape->is_unknown || (shape->has_extended && shape->is_complex))
        return (struct place){.kind = PLACE_NOWHERE};
    bool is_mixed = shape->has_extended && (shape->has_integer[0] || shape->has_float[0]);
    if (shape->by_reference || is_in_memory(shape) || is_mixed) {
        convention->integers++;
        return shape->by_reference
                   ? convention_plain_result(false, 0)
                   : (struct place){PLACE_POINTED, .words = {{.kind = FETCH_RESULT}}};
    }
    if (shape->has_extended)
        return x87_top;
    struct place place = take_registers(&(struct convention){0}, shape);
    for (struct fetch *word = place.words; word < place.words + 2; word++)
        if (word->kind == FETCH_REGISTER)
            word->number = word->number ? CPU_SECOND_RESULT_REGISTER : CPU_RESULT_REGISTER;
    return place;
}

struct place convention_argument(struct convention *convention, const struct shape *shape)
{
    convention->is_lost |= shape->is_unknown;
    if (convention->is_lost)
        return (struct place){.kind = PLACE_NOWHERE};
    struct convention after = *convention;
    struct place place = take_registers(&after, shape);
    if ((shape->by_reference || !(is_in_memory(shape) || shape->has_extended)) &&
        after.integers <= CPU_ARGUMENT_REGISTERS && after.floats <= CPU_VECTOR_REGISTERS) {
        *convention = after;
        return place;
    }
    uint64_t alignment = shape->by_reference
                             ? WORD_BYTES
                             : MAX(MAX(shape->alignment, shape->own_alignment), WORD_BYTES);
    uint64_t start = (convention->stack_bytes + alignment - 1) / alignment * alignment;
    convention->stack_bytes = start + (shape->by_reference ? WORD_BYTES : shape->size_bytes);
    convention->is_lost = convention->stack_bytes > UINT16_MAX;
    return (struct place){convention->is_lost ? PLACE_NOWHERE : PLACE_MEMORY,
                          .words = {{FETCH_STACK, .number = start}}};
}

struct place convention_plain(unsigned index, bool is_float, unsigned size_bits)
{
    if (size_bits == EXTENDED_BITS) // It is never in a register.
        return (struct place){PLACE_MEMORY, .words = {{.kind = FETCH_STACK}}};
    unsigned count = is_float ? CPU_VECTOR_REGISTERS : CPU_ARGUMENT_REGISTERS;
    if (index < count)
        return (struct place){
            PLACE_REGISTERS, .words = {{is_float ? FETCH_FLOAT : FETCH_REGISTER, .number = index}}};
    return (struct place){PLACE_MEMORY,
                          .words = {{FETCH_STACK, .number = (index - count) * WORD_BYTES}}};
}

struct place convention_plain_result(bool is_float, unsigned size_bits)
{
    if (is_float)
        return size_bits == EXTENDED_BITS ? x87_top : convention_plain(0, true, size_bits);
    return (struct place){PLACE_REGISTERS,
                          .words = {{FETCH_REGISTER, .number = CPU_RESULT_REGISTER}}};
}

// Microsoft's rules give each of the first four arguments one register of either kind.
static const uint8_t microsoft_registers[] = {3, 2, 4, 5}; // rcx, rdx, r8 and r9.

bool convention_is_other_register(unsigned position, struct fetch fetch)
{
    return position < COUNT_OF(microsoft_registers) &&
           fetch.number == (fetch.kind == FETCH_FLOAT ? position : microsoft_registers[position]);
}

static bool is_rcx(ZydisRegister name)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) == ZYDIS_REGISTER_RCX;
}

// It follows the code up to a branch, or a call after the hook's.
bool convention_reads_other_register(const struct convention *convention,
                                     const struct binary *binary, const struct symbol *function)
{
    if (convention->is_lost || convention->integers > *microsoft_registers)
        return false;
    struct decoded decoded;
    for (uint64_t at = 0, calls = 0;
         at < function->size_bytes && decode(binary, function->address + at, &decoded);
         at += decoded.is.length) {
        bool reads = false;
        for (const ZydisDecodedOperand *it = decoded.operands;
             it < decoded.operands + decoded.is.operand_count; it++) {
            bool is_named = it->type == ZYDIS_OPERAND_TYPE_REGISTER && is_rcx(it->reg.value);
            if (is_named && it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                return false;
            reads |= is_named || (it->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                  (is_rcx(it->mem.base) || is_rcx(it->mem.index)));
        }
        ZydisInstructionCategory category = decoded.is.meta.category;
        if (reads && category != ZYDIS_CATEGORY_PUSH) // That may be only to align the stack.
            return true;
        if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR ||
            category == ZYDIS_CATEGORY_RET || (category == ZYDIS_CATEGORY_CALL && calls++))
            return false;
    }
    return false;
}

bool convention_register_numbered(unsigned dwarf_number, struct fetch *fetch)
{
    for (unsigned i = 0; i < CPU_ARGUMENT_REGISTERS; i++) {
        *fetch = (struct fetch){FETCH_REGISTER, .number = i};
        if (integer_registers[i].dwarf_number == dwarf_number)
            return true;
    }
    *fetch = (struct fetch){FETCH_FLOAT, .number = dwarf_number - DWARF_FIRST_VECTOR};
    return dwarf_number - DWARF_FIRST_VECTOR < CPU_VECTOR_REGISTERS;
}

bool convention_register_named(const char *name, struct fetch *fetch)
{
    for (unsigned i = 0; i < CPU_ARGUMENT_REGISTERS; i++)
        if (strcasecmp(integer_registers[i].name, name) == 0)
            return convention_register_numbered(integer_registers[i].dwarf_number, fetch);
    return strncasecmp(name, "xmm", 3) == 0 && name[3] >= '0' && !name[4] &&
           convention_register_numbered(DWARF_FIRST_VECTOR + name[3] - '0', fetch);
}

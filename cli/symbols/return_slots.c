#include "symbols/return_slots.h"
#include "symbols/instructions.h"

#include <cpu.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

enum { WORD_BYTES = sizeof(uint64_t) };

// The register and offset of a DW_OP_bregN or DW_OP_bregx; -1 for any other operation.
static int base_register(const Dwarf_Op *op, int64_t *offset)
{
    *offset = (int64_t)(op->atom == DW_OP_bregx ? op->number2 : op->number);
    if (op->atom == DW_OP_bregx)
        return (int)op->number;
    return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 ? op->atom - DW_OP_breg0 : -1;
}

// The slot is the word below the canonical frame address.
static struct table_row rule_for(Dwarf_Frame *frame)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int64_t offset = 0;
    int base =
        dwarf_frame_cfa(frame, &ops, &count) == 0 && count ? base_register(ops, &offset) : -1;
    if (offset < INT32_MIN / 2 || offset > INT32_MAX)
        return (struct table_row){0};
    int32_t below = (int32_t)offset - (int32_t)sizeof(uint64_t);
    if (count == 1 && base == CPU_DWARF_SP)
        return (struct table_row){.slot = {below, .base = SLOT_FROM_SP}};
    if (count == 1 && base == CPU_DWARF_FP)
        return (struct table_row){.slot = {below, .base = SLOT_FROM_FP}};
    if (count == 2 && base == CPU_DWARF_FP && ops[1].atom == DW_OP_deref)
        return (struct table_row){.slot = {(int32_t)offset, .base = SLOT_THROUGH_FP}};
    return (struct table_row){0};
}

// Where a register is saved, from the canonical frame address, or 0 if it is unchanged. False if it
// is neither.
static bool find_saved(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return false;
    bool is_saved =
        count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst;
    *offset = is_saved ? (int32_t)ops[1].number : 0;
    return is_saved ? *offset < 0 : !count;
}

static bool is_undefined(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return dwarf_frame_register(frame, number, room, &ops, &count) == 0 && ops && !count;
}

struct frame_rule return_slots_frame_rule(const struct binary *binary, uint64_t address)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct frame_rule rule = {0};
    if (!binary->frame_table || dwarf_cfi_addrframe(binary->frame_table, address, &frame) != 0)
        return rule;
    int return_column = dwarf_frame_info(frame, NULL, &rule.end, &rule.is_signal);
    rule.is_outermost = is_undefined(frame, return_column);
    if (rule.is_outermost || return_column != CPU_DWARF_RETURN ||
        !find_saved(frame, return_column, &rule.link_offset) ||
        (!CPU_HAS_LINK_REGISTER && rule.link_offset != -WORD_BYTES) ||
        !find_saved(frame, CPU_DWARF_FP, &rule.fp_offset))
        return rule;
    struct table_row row = rule_for(frame);
    rule.base = row.slot.base == SLOT_THROUGH_FP ? SLOT_UNKNOWN : row.slot.base;
    rule.slot_offset = row.slot.offset;
    return rule;
}

// False if the return address is not where a rule can say.
static bool place_link(Dwarf_Frame *frame, struct slot_rule *rule)
{
    int32_t link = -WORD_BYTES;
    int32_t fp = 0;
    if (CPU_HAS_LINK_REGISTER && (!find_saved(frame, CPU_DWARF_RETURN, &link) || !link))
        return false;
    rule->link_words = -link / WORD_BYTES - 1;
    rule->saves_fp = find_saved(frame, CPU_DWARF_FP, &fp) && fp == link - WORD_BYTES;
    return (rule->link_words + 1) * WORD_BYTES == -link;
}

// Adds the rule that holds at `address`. Returns where the next one may start.
static uint64_t add_rule(const struct binary *binary, Dwarf_CFI *table, uint64_t address,
                         table_row_vec *rows)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Addr end = 0;
    if (dwarf_cfi_addrframe(table, address, &frame) != 0 ||
        dwarf_frame_info(frame, NULL, &end, NULL) < 0 || end <= address)
        return address + CPU_INSTRUCTION_ALIGNMENT;
    struct table_row row = rule_for(frame);
    row.start = address - binary->code_start;
    row.size = MIN(end, binary->code_end) - address;
    if (row.slot.base != SLOT_UNKNOWN && place_link(frame, &row.slot))
        VEC_PUSH(rows, row);
    return end;
}

// Most rules describe single pushes and pops. Asking only where a call may be skips those.
static void add_rules(const struct binary *binary, table_row_vec *rows)
{
    Dwarf_CFI *table = binary->frame_table;
    for (uint64_t address = binary->code_start; table && address < binary->code_end;) {
        size_t size = 0;
        const uint8_t *code = binary_bytes_at(binary, address, &size);
        uint64_t start = address;
        uint64_t end = MIN(start + size, binary->code_end);
        while (code && address + CPU_INSTRUCTION_ALIGNMENT <= end)
            address = cpu_may_be_call(code + (address - start))
                          ? add_rule(binary, table, address, rows)
                          : address + CPU_INSTRUCTION_ALIGNMENT;
        if (address == start) // Between two segments.
            address += CPU_INSTRUCTION_ALIGNMENT;
    }
}

// libdw does not pass on whether a frame table has the return address as signed. A function that
// signs it does so before it saves it.
static void match_with_functions(const struct binary *binary, table_row_vec *rows,
                                 size_t function_count)
{
    struct table_row *rule = rows->items + function_count;
    struct table_row *end = rows->items + rows->count;
    for (struct table_row *it = rows->items; it < rows->items + function_count; it++) {
        enum signing signing =
            instructions_signing(binary, binary->code_start + it->start, it->size);
        for (; rule < end && rule->start < it->start + it->size; rule++) {
            it->function.omits_record |= rule->start >= it->start && !rule->slot.saves_fp;
            rule->slot.is_signed = signing != SIGNING_NONE;
            rule->slot.uses_key_b = signing == SIGNING_KEY_B;
            if (signing == SIGNING_OTHER || rule->start < it->start)
                rule->slot = (struct slot_rule){0};
        }
    }
}

void return_slots_collect(const struct binary *binary, table_row_vec *rows)
{
    size_t function_count = rows->count;
    add_rules(binary, rows);
    if (CPU_HAS_LINK_REGISTER)
        match_with_functions(binary, rows, function_count);
}

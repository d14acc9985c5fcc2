#include "symbols/return_slots.h"

#include <cpu.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

// The register and offset of a DW_OP_bregN or DW_OP_bregx; -1 for any other operation.
static int base_register(const Dwarf_Op *op, int64_t *offset)
{
    *offset = (int64_t)(op->atom == DW_OP_bregx ? op->number2 : op->number);
    if (op->atom == DW_OP_bregx)
        return (int)op->number;
    return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 ? op->atom - DW_OP_breg0 : -1;
}

// The return address is the word below the canonical frame address.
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
        return (struct table_row){.slot = {below, SLOT_FROM_SP}};
    if (count == 1 && base == CPU_DWARF_FP)
        return (struct table_row){.slot = {below, SLOT_FROM_FP}};
    if (count == 2 && base == CPU_DWARF_FP && ops[1].atom == DW_OP_deref)
        return (struct table_row){.slot = {(int32_t)offset, SLOT_THROUGH_FP}};
    return (struct table_row){0};
}

// Where a register was saved, from the canonical frame address. False if that is not how to find
// it.
static bool saved_at(const Dwarf_Op *ops, size_t count, int32_t *offset)
{
    *offset = ops && count == 2 ? (int32_t)ops[1].number : 0;
    return ops && count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
           ops[1].atom == DW_OP_plus_uconst;
}

struct frame_rule return_slots_frame_rule(const struct binary *binary, uint64_t address)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct frame_rule rule = {0};
    if (!binary->frame_table || dwarf_cfi_addrframe(binary->frame_table, address, &frame) != 0)
        return rule;
    int return_column = dwarf_frame_info(frame, NULL, &rule.end, &rule.is_signal);
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int32_t offset = 0;
    if (dwarf_frame_register(frame, return_column, room, &ops, &count) != 0)
        return rule;
    rule.is_outermost = ops && !count;
    if (!saved_at(ops, count, &offset) || offset != -(int32_t)sizeof(uint64_t) ||
        dwarf_frame_register(frame, CPU_DWARF_FP, room, &ops, &count) != 0 ||
        (count && !saved_at(ops, count, &rule.fp_offset)))
        return rule;
    struct table_row row = rule_for(frame);
    rule.base = row.slot.base == SLOT_THROUGH_FP ? SLOT_UNKNOWN : row.slot.base;
    rule.slot_offset = row.slot.offset;
    return rule;
}

// Adds the rule that holds at `address`. Returns where the next one may start.
static uint64_t add_rule(const struct binary *binary, Dwarf_CFI *table, uint64_t address,
                         table_row_vec *rows)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Addr end = 0;
    if (dwarf_cfi_addrframe(table, address, &frame) != 0 ||
        dwarf_frame_info(frame, NULL, &end, NULL) < 0 || end <= address)
        return address + 1;
    struct table_row row = rule_for(frame);
    row.start = address - binary->code_start;
    row.size = MIN(end, binary->code_end) - address;
    if (row.slot.base != SLOT_UNKNOWN)
        VEC_PUSH(rows, row);
    return end;
}

// Most rules describe single pushes and pops. Asking only where a call may be skips those.
void return_slots_collect(const struct binary *binary, table_row_vec *rows)
{
    Dwarf_CFI *table = binary->frame_table;
    for (uint64_t address = binary->code_start; table && address < binary->code_end;) {
        size_t size = 0;
        const uint8_t *code = binary_bytes_at(binary, address, &size);
        uint64_t start = address;
        uint64_t end = MIN(start + size, binary->code_end);
        while (code && address < end)
            address = cpu_may_be_call(code[address - start])
                          ? add_rule(binary, table, address, rows)
                          : address + 1;
        if (!code) // Between two segments.
            address++;
    }
}

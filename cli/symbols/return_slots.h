// Where return addresses are, from a binary's call frame information.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/binary.h"

typedef VEC(struct table_row) table_row_vec;

// To the rows of the binary's functions, appends sorted rules that cover every call instruction
// which has frame information.
void return_slots_collect(const struct binary *binary, table_row_vec *rows);

// How to leave the frame of the code at an address, if that is simple.
struct frame_rule {
    uint8_t base; // SLOT_FROM_SP, SLOT_FROM_FP or SLOT_UNKNOWN.
    bool is_outermost;
    bool is_signal;
    int32_t slot_offset;
    // These two count from the word above the slot. Each is 0 while it is still in its register.
    int32_t link_offset; // Of the return address.
    int32_t fp_offset;   // Of the caller's frame pointer.
    uint64_t end;        // Of the code that the rule holds for; 0 if the frame table has none.
};

struct frame_rule return_slots_frame_rule(const struct binary *binary, uint64_t address);

// The rule at the first instruction of a function that is called.
#define FRAME_RULE_AT_ENTRY                                                                        \
    ((struct frame_rule){.base = SLOT_FROM_SP,                                                     \
                         .slot_offset = CPU_HAS_LINK_REGISTER ? -8 : 0,                            \
                         .link_offset = CPU_HAS_LINK_REGISTER ? 0 : -8})

static inline bool frame_rule_is_at_entry(struct frame_rule rule)
{
    return rule.base == SLOT_FROM_SP && rule.slot_offset == FRAME_RULE_AT_ENTRY.slot_offset &&
           rule.link_offset == FRAME_RULE_AT_ENTRY.link_offset && !rule.is_signal;
}

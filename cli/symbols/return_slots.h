// Where return addresses are, from a binary's call frame information.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/binary.h"

typedef VEC(struct table_row) table_row_vec;

// Appends sorted rules that cover every call instruction which has frame information.
void return_slots_collect(const struct binary *binary, table_row_vec *rows);

// How to leave the frame of the code at an address, if that is simple.
struct frame_rule {
    uint8_t base; // SLOT_FROM_SP, SLOT_FROM_FP or SLOT_UNKNOWN.
    bool is_outermost;
    bool is_signal;
    int32_t slot_offset;
    int32_t
        fp_offset; // Of the caller's frame pointer from the word above the slot; 0 if unchanged.
    uint64_t end;  // Of the code that the rule holds for; 0 if the frame table has none.
};

struct frame_rule return_slots_frame_rule(const struct binary *binary, uint64_t address);

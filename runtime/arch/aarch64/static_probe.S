// The hook of a static probe, which may be anywhere in a function. Its trampoline has pushed x16
// and x30, and put the probe's id in x16.
#include "macros.inc"

#define FLAGS_PLACE (32 * 8)
#define SAVED_BYTES (FLAGS_PLACE + 16)

// By DWARF's numbers.
.macro REGISTERS operation
    \operation x0, x1, [sp]
    \operation x2, x3, [sp, 2 * 8]
    \operation x4, x5, [sp, 4 * 8]
    \operation x6, x7, [sp, 6 * 8]
    \operation x8, x9, [sp, 8 * 8]
    \operation x10, x11, [sp, 10 * 8]
    \operation x12, x13, [sp, 12 * 8]
    \operation x14, x15, [sp, 14 * 8]
    \operation x16, x17, [sp, 16 * 8]
    \operation x18, x19, [sp, 18 * 8]
    \operation x20, x21, [sp, 20 * 8]
    \operation x22, x23, [sp, 22 * 8]
    \operation x24, x25, [sp, 24 * 8]
    \operation x26, x27, [sp, 26 * 8]
    \operation x28, x29, [sp, 28 * 8]
.endm

    .hidden arch_hook_probe
FUNCTION arch_hook_probe
    BTI_C
    sub     sp, sp, SAVED_BYTES
    .cfi_adjust_cfa_offset SAVED_BYTES
    REGISTERS stp
    mrs     x0, nzcv
    stp     x0, x30, [sp, FLAGS_PLACE]
    .cfi_rel_offset x30, FLAGS_PLACE + 8
    LOAD_THREAD x0, x1, 1f
    ldp     x0, x1, [sp, SAVED_BYTES]
    add     x2, sp, SAVED_BYTES + 16
    str     x0, [sp, 16 * 8]
    stp     x1, x2, [sp, 30 * 8]
    mov     w0, w16
    mov     x1, sp
    mov     x2, x30
    bl      api_hit_probe
1:  ldp     x0, x30, [sp, FLAGS_PLACE]
    .cfi_restore x30
    msr     nzcv, x0
    REGISTERS ldp
    add     sp, sp, SAVED_BYTES
    .cfi_adjust_cfa_offset -SAVED_BYTES
    ret
END arch_hook_probe

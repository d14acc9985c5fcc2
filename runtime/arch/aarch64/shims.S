// Each shim lets shim_before() look at a libc call, then jumps to the real function with the stack
// and the link as they were. x86_64/shims.S has the reason.
#include "macros.inc"

    .set shim_index, 0

.macro SHIM name
FUNCTION \name
    BTI_C
    mov     x17, shim_index
    b       shim_common
END \name
    .set shim_index, shim_index + 1
.endm

#define SHIM(name, before, argument) SHIM name;
#include "libc/shims.def"

.macro ARGUMENTS operation
    \operation x0, x1, [sp]
    \operation x2, x3, [sp, 2 * 8]
    \operation x4, x5, [sp, 4 * 8]
    \operation x6, x7, [sp, 6 * 8]
.endm

// shim_before(index, argument registers, slot)
    .hidden shim_common
FUNCTION shim_common
    PUSH_RECORD
    sub     sp, sp, 8 * 8
    .cfi_adjust_cfa_offset 8 * 8
    ARGUMENTS stp
    mov     x0, x17
    mov     x1, sp
    add     x2, x29, 8
    bl      shim_before
    mov     x16, x0
    ARGUMENTS ldp
    add     sp, sp, 8 * 8
    .cfi_adjust_cfa_offset -8 * 8
    POP_RECORD
    br      x16
END shim_common

FUNCTION ftrace_c_hear
    BTI_C
    sub     x3, sp, 8
    mov     x4, x29
    mov     x5, x30
    b       api_hear
END ftrace_c_hear

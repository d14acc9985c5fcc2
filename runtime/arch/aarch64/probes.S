// Empty functions with each kind of hook, and with none, as compilers and patches make them. costs.c
// measures the hooks on them. It knows their order.
#include "macros.inc"

.macro CALL_WITH_NAME hook
    hint    7 // xpaclri
    mov     x1, x30
    mov     x0, x19
    bl      plt_\hook
.endm

.macro BEGIN_FRAME kind, name
.ifc \kind, fentry
    b       . + 4
    nop
    PUSH_RECORD
    adr     x30, arch_hook_fentry
    blr     x30
    POP_RECORD
    b       . + 4
.endif
    PUSH_RECORD
.ifc \kind, mcount
    hint    7 // xpaclri
    mov     x0, x30
    bl      plt_arch_hook_mcount
.endif
.ifc \kind, enter
    stp     x19, x20, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x19, 0
    .cfi_rel_offset x20, 8
    mov     x20, x30
    adrp    x19, \name
    add     x19, x19, :lo12:\name
    CALL_WITH_NAME arch_hook_enter
.endif
.endm

.macro END_FRAME kind, name
.ifc \kind, enter
    mov     x30, x20
    CALL_WITH_NAME arch_hook_exit
    ldp     x19, x20, [sp], 16
    .cfi_adjust_cfa_offset -16
    .cfi_restore x19
    .cfi_restore x20
.endif
    POP_RECORD
    ret
.endm

.irp hook, arch_hook_mcount, arch_hook_enter, arch_hook_exit
    .hidden plt_\hook
FUNCTION plt_\hook
    adrp    x16, \hook
    ldr     x17, [sp]
    add     x16, x16, :lo12:\hook
    br      x16
END plt_\hook
.endr

.macro PROBE name, kind, callee, calls, pad:vararg
    .hidden \name
FUNCTION \name
    \pad
    BEGIN_FRAME \kind, \name
    .rept \calls
    bl      \callee
    .endr
    END_FRAME \kind, \name
END \name
.endm

// The first makes the second's caller known. That calls the third twice.
.macro FAMILY name, kind
    PROBE \name, \kind, \name\()_outer, 1, BTI_C
    PROBE \name\()_outer, \kind, \name\()_leaf, 2
    PROBE \name\()_leaf, \kind, , 0
.endm

.macro FAMILIES name
    FAMILY \name\()_mcount, mcount
    FAMILY \name\()_fentry, fentry
    FAMILY \name\()_enter, enter
.endm

FAMILIES probe_fast
FAMILIES probe_slow
FAMILY probe_plain, plain

// Empty functions with each kind of hook, and with none, as compilers and patches make them. costs.c
// measures the hooks on them. It knows their order.
#include "macros.inc"

.macro CALL_WITH_NAME hook, name
    lea     \name(%rip), %rdi
    mov     8(%rbp), %rsi
    call    plt_\hook
.endm

.macro BEGIN_FRAME kind, name
.ifc \kind, fentry
    call    arch_hook_fentry
.endif
    SAVE    rbp
    mov     %rsp, %rbp
.ifc \kind, mcount
    call    arch_hook_mcount
.endif
.ifc \kind, enter
    CALL_WITH_NAME arch_hook_enter, \name
.endif
.endm

.macro END_FRAME kind, name
.ifc \kind, enter
    CALL_WITH_NAME arch_hook_exit, \name
.endif
    RESTORE rbp
    ret
.endm

.irp hook, arch_hook_enter, arch_hook_exit
    .hidden plt_\hook
FUNCTION plt_\hook
    jmp     \hook
END plt_\hook
.endr

.macro PROBE name, kind, callee, calls, pad:vararg
    .hidden \name
FUNCTION \name
    \pad
    BEGIN_FRAME \kind, \name
    .rept \calls
    call    \callee
    .endr
    END_FRAME \kind, \name
END \name
.endm

// The first makes the second's caller known. That calls the third twice.
.macro FAMILY name, kind
    PROBE \name, \kind, \name\()_outer, 1, endbr64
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

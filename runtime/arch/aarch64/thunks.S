// See libcalls.h. Each thunk makes a frame record for the hook, and ends as a PLT entry does: lazy
// binding wants the word's address in x16.
#include "macros.inc"

// This section comes first, which keeps the entry points near the data that they name.
    .hidden arch_thunks
    .section .text.unlikely, "ax", %progbits
    .balign THUNK_BYTES
FUNCTION arch_thunks, .text.unlikely
    .set    offset, 0
    .rept   THUNK_COUNT
    BTI_C
    PUSH_RECORD
    bl      arch_hook_fentry
    POP_RECORD
    adrp    x16, libcall_imports + offset
    ldr     x16, [x16, :lo12:libcall_imports + offset]
    b       .Ljump
    .set    offset, offset + IMPORT_BYTES
    .endr
.Ljump:
    ldr     x17, [x16]
    br      x17
END arch_thunks

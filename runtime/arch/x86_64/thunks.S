// See libcalls.h. To an unwinder, each thunk is a function that has not touched the stack.
#include "macros.inc"

    .hidden arch_thunks
.text
    .balign THUNK_BYTES
FUNCTION arch_thunks
    .set    offset, 0
    .rept   THUNK_COUNT
    endbr64
    call    arch_hook_fentry
    mov     libcall_imports + offset(%rip), %r10 // Lazy binding spoils r10 too. mold needs r11.
    jmp     *(%r10)
    .balign THUNK_BYTES
    .set    offset, offset + IMPORT_BYTES
    .endr
END arch_thunks

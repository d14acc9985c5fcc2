#include "macros.inc"

// The callee may use SSE but not AVX, and SSE leaves the upper halves alone.
    .hidden arch_call_libc
FUNCTION arch_call_libc
    SAVE rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $512, %rsp
    and $-16, %rsp
    fxsave64 (%rsp)
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    call *%rax
    fxrstor64 (%rsp)
    leave
    .cfi_def_cfa %rsp, 8
    ret
END arch_call_libc

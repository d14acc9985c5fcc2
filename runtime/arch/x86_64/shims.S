// Each shim lets shim_before() look at a libc call, then jumps to the real function with the stack
// as it was. A C wrapper would not do: the dl functions identify their caller by its return
// address, and vfork returns twice.
#include "macros.inc"

    .set shim_index, 0

.macro SHIM name
FUNCTION \name
    endbr64
    mov $shim_index, %r11d
    jmp shim_common
END \name
    .set shim_index, shim_index + 1
.endm

#define SHIM(name, before, argument) SHIM name;
#include "libc/shims.def"

// shim_before(index, argument registers, slot)
    .hidden shim_common
FUNCTION shim_common
    SAVE rax, r9, r8, rcx, rdx, rsi, rdi
    mov %r11d, %edi
    mov %rsp, %rsi
    lea 56(%rsp), %rdx
    call shim_before
    mov %rax, %r11
    RESTORE rdi, rsi, rdx, rcx, r8, r9, rax
    jmp *%r11
END shim_common

FUNCTION ftrace_c_hear
    endbr64
    mov %rsp, %rcx
    mov %rbp, %r8
    mov (%rsp), %r9
    jmp api_hear
END ftrace_c_hear

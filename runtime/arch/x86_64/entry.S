// Where instrumented code enters the runtime. The -pg hooks and the return stubs run where the
// compiler expects no call, so they keep every register and the flags. The C code behind them uses
// no vector register, and so needs no stack alignment either.
#include "macros.inc"

#define SAVED_BYTES 80

.macro SAVE_ALL
    SAVE rax
    seto %al
    lahf
    SAVE rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
.endm

.macro RESTORE_ALL
    RESTORE r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    add $127, %al // Overflows if seto gave 1.
    sahf
    RESTORE rax
.endm

// Another library's ifunc resolver can call a hook before this one is relocated. Until then the
// offset of its thread-local storage reads as zero.
.macro IF_UNRELOCATED label
    mov this_thread@gottpoff(%rip), %rax
    test %rax, %rax
    jz \label
.endm

// hook(pc, stack pointer at the call, frame pointer)
.macro PG_HOOK name, hook
FUNCTION \name
    endbr64
    SAVE_ALL
    mov SAVED_BYTES(%rsp), %rdi
    lea SAVED_BYTES + 8(%rsp), %rsi
    mov %rbp, %rdx
    IF_UNRELOCATED 2f
    call \hook
1:  .cfi_remember_state
    RESTORE_ALL
    ret
2:  .cfi_restore_state
    xor %esi, %esi
    call early_call_keep
    jmp 1b
END \name
.endm

PG_HOOK mcount, hook_mcount
PG_HOOK __fentry__, hook_fentry

    .globl _mcount
    .set _mcount, mcount

// -minstrument-return=call runs this before tail calls too, which would cut them from their
// callers. The stub sees the real return.
FUNCTION __return__
    endbr64
    ret
END __return__

// A stub has called this, so the stack pointer is at the slot that the function returned through.
    .hidden arch_return_entry
FUNCTION arch_return_entry
    SAVE_ALL
    lea SAVED_BYTES(%rsp), %rdi
    call hook_return
    RESTORE_ALL
    ret
END arch_return_entry

// hook(function, its return address, stack pointer at the call, frame pointer)
FUNCTION __cyg_profile_func_enter
    endbr64
    lea 8(%rsp), %rdx
    mov %rbp, %rcx
    IF_UNRELOCATED 1f
    jmp hook_function_enter
1:  mov %rdi, %rsi
    mov (%rsp), %rdi
    jmp early_call_keep
END __cyg_profile_func_enter

FUNCTION __cyg_profile_func_exit
    endbr64
    lea 8(%rsp), %rdx
    mov %rbp, %rcx
    IF_UNRELOCATED 1f
    jmp hook_function_exit
1:  ret
END __cyg_profile_func_exit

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

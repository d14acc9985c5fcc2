// The hook of a static probe, which may be anywhere in a function. Its trampoline has stepped over
// the red zone and pushed the probe's id; the return undoes both.
#include "macros.inc"

#define RED_ZONE_BYTES 128
#define REGISTER_BYTES (16 * 8)
#define ID_PLACE (REGISTER_BYTES + 16)

    .hidden arch_hook_probe
FUNCTION arch_hook_probe
    endbr64
    pushfq
    .cfi_adjust_cfa_offset 8
    SAVE    r15, r14, r13, r12, r11, r10, r9, r8, rsp, rbp, rdi, rsi, rbx, rcx, rdx, rax // As DWARF.
    mov     this_thread@gottpoff(%rip), %rax
    test    %rax, %rax // It is 0 until the runtime is relocated.
    jz      1f
    lea     ID_PLACE + 8 + RED_ZONE_BYTES(%rsp), %rax
    mov     %rax, 7 * 8(%rsp)
    mov     ID_PLACE(%rsp), %edi
    mov     %rsp, %rsi
    mov     ID_PLACE - 8(%rsp), %rdx
    cld
    call    api_hit_probe
1:  RESTORE rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r8, r9, r10, r11, r12, r13, r14, r15
    popfq
    .cfi_adjust_cfa_offset -8
    ret     $8 + RED_ZONE_BYTES
END arch_hook_probe

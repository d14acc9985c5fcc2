// See arch_guarded_load() in arch.h.
#include "macros.inc"

.macro BEGIN_GUARDED name
    .hidden \name
FUNCTION \name
    mov %rdx, %r8
1:  mov this_thread@gottpoff(%rip), %rcx
    SEQUENCE %rcx, %rdx, 2f, 3f
    movzbl (%rdi), %eax
    test %eax, %eax
    jz 2f
.endm

.macro END_GUARDED name
2:  ret
    ABORT_SIGNATURE
3:  jmp 1b
END \name
.endm

BEGIN_GUARDED arch_guarded_load
    mov (%rsi), %rax
END_GUARDED arch_guarded_load

BEGIN_GUARDED arch_guarded_counter
    xor %eax, %eax
    cmp %r8, (%rsi)
    jne 2f
    mov %r8, %rcx
    shr $32, %rcx
    dec %ecx
    rdpmc
    shl $32, %rdx
    or %rdx, %rax
END_GUARDED arch_guarded_counter

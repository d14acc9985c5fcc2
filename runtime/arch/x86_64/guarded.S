// See arch_guarded_load() in arch.h.
#include "macros.inc"

.macro BEGIN_GUARDED name
    .hidden \name
FUNCTION \name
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
    mov %esi, %ecx
    rdpmc
    shl $32, %rdx
    or %rdx, %rax
END_GUARDED arch_guarded_counter

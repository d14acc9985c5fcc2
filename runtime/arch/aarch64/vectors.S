// The vector registers, which the runtime's C code leaves alone and libc and the kernel do not.
#include "macros.inc"

    .arch_extension sve

#define SVCR S3_3_C4_C2_2
#define SMSTART_SM .inst 0xd503437f
#define SMSTOP_SM .inst 0xd503427f

#define FIRST_16 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define ALL_32 FIRST_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

// In vector lengths. The predicates and FFR take an eighth each, and come first.
#define PREDICATE_LENGTHS 3

// Loads arch_features into x9, with SVE's bit set if those registers exist now, SME's if this is
// streaming mode, and FFR's if that exists now. Uses x10.
.macro LOAD_STATE
    adrp    x9, arch_features
    ldr     w9, [x9, :lo12:arch_features]
    tbz     x9, FEATURE_SME_BIT, 8f
    mrs     x10, SVCR
    tbz     x10, 0, 8f
    orr     x9, x9, 1 << FEATURE_SVE_BIT
    b       9f
8:  and     x9, x9, ~(1 << FEATURE_SME_BIT)
    orr     x9, x9, 1 << FEATURE_STREAMING_FFR_BIT
9:
.endm

.macro EACH_SCALABLE operation
    .irp n, FIRST_16
    \operation p\n, [sp, \n, mul vl]
    .endr
    .irp n, ALL_32
    \operation z\n, [sp, PREDICATE_LENGTHS + \n, mul vl]
    .endr
.endm

.macro EACH_FIXED operation
    .irp n, ALL_32
    \operation q\n, [sp, 16 * \n]
    .endr
.endm

// Calls x11, with the state in x9.
    .hidden arch_call_keeping
FUNCTION arch_call_keeping
    PUSH_RECORD
    .cfi_def_cfa_register x29
    mrs     x10, fpsr
    stp     x9, x10, [sp, -16]!
    tbnz    x9, FEATURE_SVE_BIT, 1f
    sub     sp, sp, 32 * 16
    EACH_FIXED str
    blr     x11
    EACH_FIXED ldr
    b       6f

1:  addvl   sp, sp, -32
    addvl   sp, sp, -PREDICATE_LENGTHS
    EACH_SCALABLE str
    tbz     x9, FEATURE_STREAMING_FFR_BIT, 2f
    rdffr   p0.b
    str     p0, [sp, 16, mul vl]
2:  tbz     x9, FEATURE_SME_BIT, 3f
    SMSTOP_SM
3:  blr     x11
    ldur    x9, [x29, -16]
    tbz     x9, FEATURE_SME_BIT, 4f
    SMSTART_SM
4:  tbz     x9, FEATURE_STREAMING_FFR_BIT, 5f
    ldr     p0, [sp, 16, mul vl]
    wrffr   p0.b
5:  EACH_SCALABLE ldr

6:  ldur    x10, [x29, -8]
    msr     fpsr, x10
    mov     sp, x29
    .cfi_def_cfa_register sp
    POP_RECORD
    ret
END arch_call_keeping

    .hidden arch_call_libc
FUNCTION arch_call_libc
    BTI_C
    mov     x11, x0
    mov     x0, x1
    mov     x1, x2
    LOAD_STATE
    b       arch_call_keeping
END arch_call_libc

    .hidden arch_syscall_keeping
FUNCTION arch_syscall_keeping
    BTI_C
    mov     x8, x0
    mov     x0, x1
    mov     x1, x2
    mov     x2, x3
    mov     x3, x4
    mov     x4, x5
    mov     x5, x6
    LOAD_STATE
    tbz     x9, FEATURE_SVE_BIT, 1f
    adr     x11, 1f
    b       arch_call_keeping
1:  BTI_C
    svc     0
    ret
END arch_syscall_keeping

    .hidden arch_vector_bytes
FUNCTION arch_vector_bytes
    BTI_C
    mov     x0, 0
    LOAD_STATE
    tbz     x9, FEATURE_SVE_BIT, 1f
    addvl   x0, x0, 31
    addvl   x0, x0, 1 + PREDICATE_LENGTHS
1:  ret
END arch_vector_bytes

// It goes through the stack, as streaming mode has no instruction that moves a high word.
    .hidden arch_float_word
FUNCTION arch_float_word
    BTI_C
    sub     sp, sp, 16
    .cfi_adjust_cfa_offset 16
    and     x1, x0, 31
    adr     x2, 1f
    add     x1, x1, x1, lsl 1
    add     x2, x2, x1, lsl 2
    br      x2
1:  .irp n, ALL_32
    BTI_J
    str     q\n, [sp]
    b       2f
    .endr
2:  ubfx    x0, x0, 5, 1
    ldr     x0, [sp, x0, lsl 3]
    add     sp, sp, 16
    .cfi_adjust_cfa_offset -16
    ret
END arch_float_word

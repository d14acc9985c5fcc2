// The stub pool and its table; x86_64/pool.S has the reasons.
//
// Unwinders differ in where they keep the stub's address. libgcc's has it in x30, perhaps signed, and
// has no number for the pc. LLVM's has it in the pc alone, and leaves x30 at some other code. So
// the expression looks for a stub's trap at x30. It also gives x30 the result, for which the return
// address needs another column, so that LLVM's does not find the same stub there twice.
#include "layout.h"

#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1s 0x09
#define DW_OP_const4u 0x0c
#define DW_OP_const8u 0x0e
#define DW_OP_dup 0x12
#define DW_OP_drop 0x13
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_bra 0x28
#define DW_OP_eq 0x29
#define DW_OP_bregx 0x92
#define DW_OP_deref_size 0x94
#define DW_OP_breg(n) (0x70 + (n))
#define IP0 16
#define LR 30
#define SP 31
#define PC 32
#define BYTES(n) (n) & 0xff, (n) >> 8 & 0xff, (n) >> 16 & 0xff, (n) >> 24 & 0xff

#define DESTINATION 40, \
    DW_OP_breg(LR), 0, DW_OP_const8u, 256 - STUB_BYTES, 255, 255, 255, 255, 255, 0, 0, DW_OP_and, \
    DW_OP_dup, DW_OP_plus_uconst, 4, DW_OP_deref_size, 4, DW_OP_const4u, BYTES(STUB_TRAP), DW_OP_eq, \
    DW_OP_bra, 7, 0, \
    DW_OP_drop, DW_OP_bregx, PC, 0, DW_OP_const1s, 256 - STUB_BYTES, DW_OP_and, \
    DW_OP_const4u, BYTES(STUB_POOL_BYTES), DW_OP_plus, DW_OP_deref

    .section .stubs, "a", %nobits
    .balign 65536
    .globl stub_pool
    .hidden stub_pool
    .type stub_pool, %object
stub_pool:
    .cfi_startproc
    .cfi_def_cfa_offset 8
    .cfi_escape DW_CFA_val_expression, SP, 2, DW_OP_breg(SP), 0
    .cfi_return_column IP0
    .cfi_escape DW_CFA_val_expression, LR, DESTINATION
    .cfi_escape DW_CFA_val_expression, IP0, DESTINATION
    .skip STUB_POOL_BYTES
    .cfi_endproc
    .size stub_pool, STUB_POOL_BYTES
    .skip STUB_POOL_BYTES

    #include "notes.inc"

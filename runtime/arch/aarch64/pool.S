// The stub pool and its table; x86_64/pool.S has the reasons.
//
// Unwinders have no number for the pc, but a function has returned through x30, so that holds the
// stub's address. It may be signed.
#include "layout.h"

#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const4u 0x0c
#define DW_OP_const8u 0x0e
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_breg(n) (0x70 + (n))
#define LR 30
#define SP 31
#define BYTE(n) ((STUB_POOL_BYTES >> (8 * (n))) & 0xff)

    .section .stubs, "a", %nobits
    .balign 65536
    .globl stub_pool
    .hidden stub_pool
    .type stub_pool, %object
stub_pool:
    .cfi_startproc
    .cfi_def_cfa_offset 8
    .cfi_escape DW_CFA_val_expression, SP, 2, DW_OP_breg(SP), 0
    .cfi_escape DW_CFA_val_expression, LR, 19, DW_OP_breg(LR), 0, \
        DW_OP_const8u, 256 - STUB_BYTES, 255, 255, 255, 255, 255, 0, 0, DW_OP_and, \
        DW_OP_const4u, BYTE(0), BYTE(1), BYTE(2), BYTE(3), DW_OP_plus, DW_OP_deref
    .skip STUB_POOL_BYTES
    .cfi_endproc
    .size stub_pool, STUB_POOL_BYTES
    .skip STUB_POOL_BYTES

    #include "notes.inc"

// The stub pool and its table. They take no room in the file, and being read-only they do not count
// against RLIMIT_DATA. stubs.c fills them as needed.
//
// One frame description covers every stub and makes it transparent to unwinders: the stack pointer
// is unchanged and the return address comes from the table. Three things must stay as they are:
// - The CFA is rsp+8, not rsp, or libgcc cannot tell the stub's frame from its caller's.
// - rsp is a val_expression: LLVM's unwinder aborts on DW_CFA_val_offset.
// - There is no personality routine: LLVM's unwinder aborts on that too.
#include "layout.h"

#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1s 0x09
#define DW_OP_const4u 0x0c
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_breg(n) (0x70 + (n))
#define RSP 7
#define RIP 16
#define BYTE(n) ((STUB_POOL_BYTES >> (8 * (n))) & 0xff)

    .section .stubs, "a", @nobits
    .balign 4096
    .globl stub_pool
    .hidden stub_pool
    .type stub_pool, @object
stub_pool:
    .rept 2 // valgrind complains of a description that covers more than 5 MB.
    .cfi_startproc
    .cfi_escape DW_CFA_val_expression, RSP, 2, DW_OP_breg(RSP), 0
    .cfi_escape DW_CFA_val_expression, RIP, 12, DW_OP_breg(RIP), 0, \
        DW_OP_const1s, 256 - STUB_BYTES, DW_OP_and, \
        DW_OP_const4u, BYTE(0), BYTE(1), BYTE(2), BYTE(3), DW_OP_plus, DW_OP_deref
    .skip STUB_POOL_BYTES / 2
    .cfi_endproc
    .endr
    .size stub_pool, STUB_POOL_BYTES
    .skip STUB_POOL_BYTES

    #include "notes.inc"

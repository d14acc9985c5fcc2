// Assembler macros that keep the frame description in step with the code.
#include "layout.h"

// Older cores ignore these, and older assemblers have no names for them.
#define BTI_C hint 34
#define BTI_J hint 36
#define PACIA1716 hint 8
#define PACIB1716 hint 10
#define PMICNTR S3_3_C9_C4_0

.macro FUNCTION name, section=.text
    .section \section, "ax", %progbits
    .balign 16
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro PUSH_RECORD
    stp     x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov     x29, sp
.endm

.macro POP_RECORD
    ldp     x29, x30, [sp], 16
    .cfi_adjust_cfa_offset -16
    .cfi_restore x29
    .cfi_restore x30
.endm

// Loads the address of this_thread. Another library's ifunc resolver can call a hook before this
// one is relocated; until then its offset reads as zero.
.macro LOAD_THREAD thread, scratch, unrelocated
    ldr     \thread, :gottprel:this_thread
.ifnb \unrelocated
    cbz     \thread, \unrelocated
.endif
    mrs     \scratch, tpidr_el0
    add     \thread, \thread, \scratch
.endm

// Starts a restartable sequence, which runs up to \end. \rseq_cs has that field of the thread.
.macro SEQUENCE rseq_cs, scratch, end, abort
    .pushsection .data.rel.ro, "aw"
    .balign 32
.Lsequence\@:
    .long 0, 0
    .quad .Lstart\@, \end - .Lstart\@, \abort
    .popsection
    adr     \scratch, .Lsequence\@
    str     \scratch, [\rseq_cs]
.Lstart\@:
.endm

// Comes right before the \abort label of a sequence: the kernel wants its signature there. It is an
// instruction that traps.
.macro ABORT_SIGNATURE
    .inst RSEQ_SIGNATURE
.endm

#include "notes.inc"

// Assembler macros that keep the frame description in step with the code.
#include "layout.h"

.macro FUNCTION name
    .text
    .balign 16
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro SAVE registers:vararg
    .irp register, \registers
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

.macro RESTORE registers:vararg
    .irp register, \registers
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

// Starts a restartable sequence, which runs up to \end. Uses rax and \scratch.
.macro SEQUENCE thread, scratch, end, abort
    .pushsection .data.rel.ro, "aw"
    .balign 32
.Lsequence\@:
    .long 0, 0
    .quad .Lstart\@, \end - .Lstart\@, \abort
    .popsection
    mov %fs:THREAD_RSEQ_CS(\thread), %rax
    lea .Lsequence\@(%rip), \scratch
    mov \scratch, (%rax)
.Lstart\@:
.endm

// Comes right before the \abort label of a sequence: the kernel wants its signature there. These
// bytes make it the operand of an instruction that traps.
.macro ABORT_SIGNATURE
    .byte 0x0f, 0xb9, 0x3d
    .long RSEQ_SIGNATURE
.endm

#include "notes.inc"

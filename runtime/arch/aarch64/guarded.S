// See arch_guarded_load() in common.h.
#include "macros.inc"

.macro BEGIN_GUARDED name
    .hidden \name
FUNCTION \name
    BTI_C
    mov     x3, x0
1:  LOAD_THREAD x4, x0
    ldr     x0, [x4, THREAD_RSEQ_CS]
    SEQUENCE x0, x4, 2f, 3f
    ldrb    w0, [x3]
    cbz     w0, 2f
.endm

.macro END_GUARDED name
2:  ret
    ABORT_SIGNATURE
3:  BTI_J // The kernel may send a thread here that has just taken a `br`.
    b       1b
END \name
.endm

BEGIN_GUARDED arch_guarded_load
    ldr     x0, [x1]
END_GUARDED arch_guarded_load

.macro COUNTER name
    BTI_J
    mrs     x0, \name
    b       2f
    .balign 16
.endm

// An index is one more than the counter's number. The cycle and instruction counters come last.
BEGIN_GUARDED arch_guarded_counter
    mov     x0, 0
    ldr     x4, [x1]
    cmp     x4, x2
    b.ne    2f
    lsr     x4, x4, 32
    sub     x4, x4, 1
    cmp     x4, 32
    b.hi    2f
    adr     x5, 4f
    add     x5, x5, x4, lsl 4
    br      x5
    .balign 16
4:  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, \
        23, 24, 25, 26, 27, 28, 29, 30
    COUNTER pmevcntr\number\()_el0
    .endr
    COUNTER pmccntr_el0
    COUNTER PMICNTR
END_GUARDED arch_guarded_counter

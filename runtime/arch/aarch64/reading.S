// The hooks of a recording with hardware counters; x86_64/reading.S has the reasons. Registers are
// as in entry.S.
#include "hooks.inc"

#define ENTRY_SHIFT 6 // Each index has this much code.

// Goes to the code for the index of the page in x16, whose bias is in x17. x30 has the table.
.macro DISPATCH
    ldp     x0, x1, [x16, PAGE_LOCK] // With the index, and the offset.
    add     x17, x17, x1
    ubfx    x1, x0, 32, 6
    add     x1, x30, x1, lsl ENTRY_SHIFT
    br      x1
.endm

// With the register in x1: stores the reading at x2, and goes on to the counter at x3.
.macro STORE_READING name
    add     x1, x17, w1, sxtw
    ldr     x17, [x16, PAGE_LOCK]
    eor     x0, x0, x17
    cbnz    x0, .Lunread_\name
    str     x1, [x2], 8
    ldp     x16, x17, [x3], PMC_BYTES
    cbz     x16, .Lend_\name
    DISPATCH
.endm

.macro READ_REGISTER name, register
    .balign 1 << ENTRY_SHIFT
    BTI_J
    mrs     x1, \register
    STORE_READING \name
.endm

.macro READ_EVENT_REGISTER name, number
    READ_REGISTER \name, pmevcntr\number\()_el0
.endm

// Starts the sequence and reads, by the protocol in pmc.h. Uses x0 to x3, x16, x17 and x30. If that
// fails it goes to .Lunread_NAME, which must come after ABORT_SIGNATURE and have a landing pad: the
// kernel may send a thread there that has just taken a `br`. Later steps fail to
// .Lread_only_NAME, which leads there too. ALL_READ must follow.
.macro READ name
    ldp     x1, x0, [x4, THREAD_WRITER] // And `rseq_cs`.
    cbz     x1, .Lunread_\name
    SEQUENCE x0, x1, .Lcommitted_\name, .Lunread_\name
    ldr     x3, [x4, THREAD_WRITER]
    ldp     x16, x17, [x3, WRITER_PMCS]!
    cbz     x16, .Lunread_\name
    ldp     x1, x2, [x3, WRITER_RING - WRITER_PMCS] // And the mask.
    ldr     x1, [x1, RING_HEAD]
    and     x1, x1, x2
    ldp     x0, x2, [x3, WRITER_READING_BYTES - WRITER_PMCS] // And the readings.
    madd    x2, x1, x0, x2
    add     x3, x3, PMC_BYTES
    adr     x30, .Ltable_\name
    DISPATCH

    .balign 1 << ENTRY_SHIFT
.Ltable_\name: // An index is one more than the counter's number.
    BTI_J
    ldr     x1, [x3, PMC_MAY_BE_OFF - PMC_BYTES]
    cbz     x1, .Lunread_\name
    mov     x1, 0
    STORE_READING \name
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, \
        23, 24, 25, 26, 27, 28, 29, 30
    READ_EVENT_REGISTER \name, \number
    .endr
    READ_REGISTER \name, pmccntr_el0
    READ_REGISTER \name, PMICNTR
    .rept 64 - 34
    .balign 1 << ENTRY_SHIFT
    BTI_J
    b       .Lunread_\name
    .endr

.Lread_only_\name:
    ldr     x0, [x4, THREAD_WRITER]
    str     x0, [x0, WRITER_HAS_READING]
    b       .Lunread_\name

.Lguard_\name:
    ldp     x0, x1, [x17, GUARD_WORD]
    ldr     x0, [x0]
    eor     x0, x0, x1
    cbnz    x0, .Lread_only_\name
    ldr     x17, [x17, GUARD_NEXT]
    b       .Lend_\name
.endm

.macro ALL_READ name
.Lend_\name:
    cbnz    x17, .Lguard_\name
.endm

// Ends the sequence with a raw event whose body is in x3. Uses x0, x1, x16 and x30.
.macro COMMIT name, tag
    ldr     x0, [x4, THREAD_WRITER]
    ldp     x1, x16, [x0, WRITER_LIMIT]
    ldr     x30, [x16, RING_HEAD]
    sub     x1, x30, x1
    tbz     x1, 63, .Lread_only_\name
    ldr     x1, [x0, WRITER_MASK]
    and     x1, x1, x30
    add     x1, x16, x1, lsl 4
    mrs     x0, cntvct_el0
    lsl     x0, x0, TICKS_SHIFT
    movk    x0, \tag
    stp     x0, x3, [x1, RING_EVENTS]
    add     x30, x30, 1
    stlr    x30, [x16] // Pairs with the load of `head` in ring_reader_refresh().
.Lcommitted_\name:
.endm

// The -pg hooks come here with their registers kept.
.macro PG_HOOK name, with_ip, general, tag
    .hidden \name
FUNCTION \name
    .cfi_adjust_cfa_offset KEPT_BYTES
    .cfi_rel_offset x30, KEPT_RECORD + 8
    LOAD_THREAD x4, x0, .Learly_\name
    READ    \name
    FIND_SITE_FURTHER \name
.Lsign_\name:
    SIGN_STUB 2f
    ALL_READ \name
    ldr     x30, [sp, KEPT_RECORD + 8]
    ldr     x17, [x29, 8]
    and     x17, x17, ADDRESS_MASK
    FIND_SITE \name, x17, , .Lread_only_\name
    ldr     x2, [x4, THREAD_TOP]
    ldp     x1, x30, [x3, SITE_DISTANCE] // And the rule.
    add     x16, x29, w30, sxtw
    CHECK_CALLER .Lread_only_\name
    ENTER_SCOPE .Lread_only_\name
    WRITE_FRAME .Lread_only_\name
    ldp     x17, x3, [x3, SITE_STUB] // And the function.
    orr     x3, x3, x16, lsl PLACE_SHIFT
    tbnz    x30, RULE_SIGNED_BIT, .Lsign_\name
2:  COMMIT  \name, \tag
    HOOK_AND_RETURN \with_ip

.Learly_\name:
    mov     x0, x30
    mov     x1, 0
    adr     x3, early_call_keep
    b       1f
    ABORT_SIGNATURE
.Lunread_\name:
    BTI_J
    mov     x0, 0
    add     x1, sp, KEPT_BYTES
    mov     x2, x29
    adr     x3, \general
1:  CALL_KEEPING
    GIVE_BACK_AND_RETURN \with_ip
END \name
.endm

PG_HOOK arch_mcount_reading, 0, hook_mcount, TAG_READ_MCOUNT
PG_HOOK arch_fentry_reading, 1, hook_fentry, TAG_READ_FENTRY

    .hidden arch_return_reading
FUNCTION arch_return_reading
    KEEP_FEW 1
    LOAD_THREAD x4, x0
    READ    return
    ALL_READ return
    ldr     x2, [x4, THREAD_TOP]
    add     x3, sp, KEPT_BYTES - 8
    ldr     x0, [x2, FRAME_RETURN_SLOT]
    ldr     w1, [x2, FRAME_CHAIN]
    and     w1, w1, 0xff00ffff // Whether it is a tail call, or counted.
    sub     x0, x0, x3
    orr     x0, x0, x1
    cbnz    x0, .Lread_only_return
    lsl     x3, x3, PLACE_SHIFT
    COMMIT  return, TAG_READ_RETURN
    sub     x2, x2, FRAME_BYTES
    str     x2, [x4, THREAD_TOP]
    GIVE_BACK_AND_RETURN 1, 1

    ABORT_SIGNATURE
.Lunread_return:
    BTI_J
    add     x0, sp, KEPT_BYTES - 8
    adr     x3, hook_return
    CALL_KEEPING
    GIVE_BACK_AND_RETURN 1, 1
END arch_return_reading

// These two take (the function, its return address), which move to x6 and x7. The link is in x8.
.macro MOVE_ARGUMENTS
    mov     x6, x0
    mov     x7, x1
    mov     x8, x30
    .cfi_register x30, x8
.endm

.macro LEAVE_TO function
    mov     x30, x8
    .cfi_restore x30
    mov     x3, 0
    CALL_AND_RETURN \function
.endm

// w2 has the session's first word.
    .hidden arch_enter_reading
FUNCTION arch_enter_reading
    tbz     w2, 8 * SESSION_DISABLED, 1f
    ret
.Learly_enter:
    mov     x1, x0
    mov     x0, x30
    b       early_call_keep
1:  LOAD_THREAD x4, x2, .Learly_enter
    MOVE_ARGUMENTS
    READ    enter
    FIND_SITE_FURTHER enter
    ALL_READ enter
    mov     x30, x8
    FIND_SITE enter, x7, x6, .Lread_only_enter
    ldr     x2, [x4, THREAD_TOP]
    FIND_SLOT
    CHECK_CALLER .Lread_only_enter
    ENTER_SCOPE .Lread_only_enter
    WRITE_FRAME .Lread_only_enter
    ldr     x3, [x3, SITE_FUNCTION]
    orr     x3, x3, x16, lsl PLACE_SHIFT
    COMMIT  enter, TAG_READ_ENTER
    mov     x30, x8
    SET_TOP_AND_RETURN

    ABORT_SIGNATURE
.Lunread_enter:
    BTI_J
    LEAVE_TO hook_function_enter
END arch_enter_reading

    .hidden arch_exit_reading
FUNCTION arch_exit_reading
    LOAD_THREAD x4, x2, 1f
    MOVE_ARGUMENTS
    READ    exit
    ALL_READ exit
    ldr     x2, [x4, THREAD_TOP]
    CHECK_EXITING .Lread_only_exit
    ldrh    w0, [x2, FRAME_UNRECORDED]
    and     w0, w0, ~2 // Whether it is unrecorded or counted.
    cbnz    w0, .Lread_only_exit
    ldr     x3, [x3, SITE_FUNCTION]
    orr     x3, x3, x16, lsl PLACE_SHIFT
    COMMIT  exit, TAG_READ_EXIT
    sub     x2, x2, FRAME_BYTES
    str     x2, [x4, THREAD_TOP]
    mov     x30, x8
1:  ret

    ABORT_SIGNATURE
.Lunread_exit:
    BTI_J
    LEAVE_TO hook_function_exit
END arch_exit_reading

HASH_FACTOR

// The hooks of a recording with hardware counters. Each reads those before it does anything else,
// so that the way there is always as long. The way on is as long too, or else it is the slow path,
// which sets the counters back. costs.c measures both.
//
// All from the reading to the move of the ring's head is one restartable sequence, and nothing else
// is changed until that is over. Throughout, rsi is the writer.
#include "hooks.inc"

// Reads the counter at \offset in the writer into the next word at rdi, by the protocol in pmc.h.
// The sign of the register is left to the reader. Uses rax, rcx, rdx and r8.
.macro READ_ONE name, offset, place
    mov     \offset + PMC_PAGE(%rsi), %rcx
    test    %rcx, %rcx
    jz      .Lend_\name\()_\place
    mov     PAGE_LOCK(%rcx), %r8
    mov     PAGE_INDEX(%rcx), %ecx
    sub     $1, %ecx
    jc      .Loff_\name\()_\place
    rdpmc
.Lread_\name\()_\place:
    shl     $32, %rdx
    or      %rax, %rdx
    mov     \offset + PMC_PAGE(%rsi), %rcx
    add     PAGE_OFFSET(%rcx), %rdx
    add     \offset + PMC_BIAS(%rsi), %rdx
    cmp     PAGE_LOCK(%rcx), %r8
    jne     .Lunread_\name
    mov     %rdx, 8 * \place(%rdi)
.endm

.macro READ_ONE_FURTHER name, offset, place
.Loff_\name\()_\place:
    cmpq    $0, \offset + PMC_MAY_BE_OFF(%rsi)
    je      .Lunread_\name
    xor     %eax, %eax
    xor     %edx, %edx
    jmp     .Lread_\name\()_\place
.Lend_\name\()_\place:
.if \place
    mov     \offset + PMC_BIAS(%rsi), %rax
    test    %rax, %rax
    jz      .Lall_read_\name
    jmp     .Lguard_\name
.else
    jmp     .Lunread_\name
.endif
.endm

.macro EACH_PMC do, name
    .irp place, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \do \name, (WRITER_PMCS + PMC_BYTES * \place), \place
    .endr
.endm

// Starts the sequence and reads. If that fails it goes to .Lunread_NAME, which must come after
// ABORT_SIGNATURE. Later steps fail to .Lread_only_NAME, which leads there too.
.macro READ name
    LOAD_THREAD %rdi, .Learly_\name
    cmpq    $0, %fs:THREAD_WRITER(%rdi)
    je      .Lunread_\name
    SEQUENCE %rdi, %rsi, .Lcommitted_\name, .Lunread_\name
    mov     %fs:THREAD_WRITER(%rdi), %rsi
    mov     WRITER_RING(%rsi), %rdi
    test    %rdi, %rdi
    jz      .Lunread_\name
    mov     RING_HEAD(%rdi), %rdi
    and     WRITER_MASK(%rsi), %rdi
    imul    WRITER_READING_BYTES(%rsi), %rdi
    add     WRITER_READINGS(%rsi), %rdi
    EACH_PMC READ_ONE, \name
    mov     WRITER_PMCS + PMC_BYTES * PMC_LIMIT + PMC_BIAS(%rsi), %rax
    jmp     .Lnext_guard_\name
    EACH_PMC READ_ONE_FURTHER, \name

.Lread_only_\name:
    movq    $1, WRITER_HAS_READING(%rsi)
    jmp     .Lunread_\name

.Lguard_\name:
    mov     GUARD_WORD(%rax), %rcx
    mov     (%rcx), %rcx
    cmp     GUARD_EXPECTED(%rax), %rcx
    jne     .Lread_only_\name
    mov     GUARD_NEXT(%rax), %rax
.Lnext_guard_\name:
    test    %rax, %rax
    jnz     .Lguard_\name
    jmp     .Lall_read_\name
.endm

// Ends the sequence with a raw event whose body is in rdx. Uses rax, rdx, rsi and rdi.
.macro COMMIT name, tag
    mov     WRITER_RING(%rsi), %rax
    mov     RING_HEAD(%rax), %rdi
    cmp     WRITER_LIMIT(%rsi), %rdi
    jae     .Lread_only_\name
    and     WRITER_MASK(%rsi), %rdi
    mov     %rax, %rsi
    shl     $4, %rdi
    mov     %rdx, RING_EVENTS + 8(%rsi, %rdi)
    rdtsc
    shl     $32 + TICKS_SHIFT, %rdx
    shl     $TICKS_SHIFT, %rax
    lea     \tag(%rax, %rdx), %rax
    mov     %rax, RING_EVENTS(%rsi, %rdi)
    incq    RING_HEAD(%rsi)
.Lcommitted_\name:
.endm

// Writes the frame of the site in r8 above the top, with the slot in rdx, and leaves rcx at it.
.macro PLACE_CALL name
    mov     this_thread@gottpoff(%rip), %rcx
    mov     %fs:THREAD_TOP(%rcx), %rcx
    CHECK_CALLER %rcx, SITE_DISTANCE(%r8), .Lread_only_\name
    ENTER_SCOPE %rcx, .Lread_only_\name
    WRITE_FRAME %rcx, %r8, .Lread_only_\name
    PLACE   %r8
.endm

.macro SET_TOP
    mov     this_thread@gottpoff(%rip), %rdi
    mov     %rcx, %fs:THREAD_TOP(%rdi)
.endm

// The -pg hooks come here with the first few registers kept. \slot is as in entry.S, with r8 kept too.
.macro PG_HOOK name, with_flags, slot, general, tag
    .hidden \name
FUNCTION \name
    .cfi_adjust_cfa_offset FEW_KEPT_BYTES
    SAVE    rsi, rdi, r8
    READ    \name
    FIND_SITE_FURTHER \name, %r8
.Lall_read_\name:
    mov     KEPT_BYTES + 8(%rsp), %rcx
    mov     \slot, %rdx
    FIND_SITE \name, %r8, %rcx, %rdx, , .Lread_only_\name
    lea     \slot, %rdx
    PLACE_CALL \name
    COMMIT  \name, \tag
    SET_TOP
    mov     SITE_STUB(%r8), %rax
    mov     %rax, \slot
    GIVE_BACK_AND_RETURN \with_flags, r8, rdi, rsi

.Learly_\name:
    mov     KEPT_BYTES + 8(%rsp), %rdi
    xor     %esi, %esi
    lea     early_call_keep(%rip), %rax
    jmp     1f
    ABORT_SIGNATURE
.Lunread_\name:
    xor     %edi, %edi
    lea     KEPT_BYTES + 16(%rsp), %rsi
    mov     %rbp, %rdx
    lea     \general(%rip), %rax
1:  RESTORE r8
    CALL_KEEPING *%rax
    GIVE_BACK_AND_RETURN \with_flags, rdi, rsi
END \name
.endm

PG_HOOK arch_mcount_reading, 0, 8(%rbp), hook_mcount, TAG_READ_MCOUNT
PG_HOOK arch_fentry_reading, 1, (KEPT_BYTES+16)(%rsp), hook_fentry, TAG_READ_FENTRY

    .hidden arch_return_reading
FUNCTION arch_return_reading
    KEEP_FEW 1
    SAVE    rsi, rdi, r8
    READ    return
.Lall_read_return:
    mov     this_thread@gottpoff(%rip), %r8
    mov     %fs:THREAD_TOP(%r8), %rcx
    lea     KEPT_BYTES + 8(%rsp), %rdx
    cmp     %rdx, FRAME_RETURN_SLOT(%rcx)
    jne     .Lread_only_return
    testl   $0xff00ffff, FRAME_CHAIN(%rcx) // Whether it is a tail call, or counted.
    jnz     .Lread_only_return
    shl     $PLACE_SHIFT, %rdx
    COMMIT  return, TAG_READ_RETURN
    sub     $FRAME_BYTES, %rcx
    mov     %rcx, %fs:THREAD_TOP(%r8)
    GIVE_BACK_AND_RETURN 1, r8, rdi, rsi

    ABORT_SIGNATURE
.Learly_return:
.Lunread_return:
    RESTORE r8
    lea     KEPT_BYTES(%rsp), %rdi
    CALL_KEEPING hook_return
    GIVE_BACK_AND_RETURN 1, rdi, rsi
END arch_return_reading

// These two take (the function, its return address), which move to r10 and r11.
.macro LEAVE_TO function
    mov     %r10, %rdi
    mov     %r11, %rsi
    lea     8(%rsp), %rdx
    mov     %rbp, %rcx
    xor     %r8d, %r8d
    jmp     \function
.endm

    .hidden arch_enter_reading
FUNCTION arch_enter_reading
    cmpw    $0, session + SESSION_DISABLED(%rip)
    jne     1f
    mov     %rdi, %r10
    mov     %rsi, %r11
    READ    enter
    FIND_SITE_FURTHER enter, %r8
.Lall_read_enter:
    mov     (%rsp), %rcx
    FIND_SITE enter, %r8, %rcx, %r11, %r10, .Lread_only_enter
    FIND_SLOT %r8
    PLACE_CALL enter
    COMMIT  enter, TAG_READ_ENTER
    SET_TOP
1:  ret

.Learly_enter:
    mov     (%rsp), %rdi
    mov     %r10, %rsi
    jmp     early_call_keep
    ABORT_SIGNATURE
.Lunread_enter:
    LEAVE_TO hook_function_enter
END arch_enter_reading

    .hidden arch_exit_reading
FUNCTION arch_exit_reading
    mov     %rdi, %r10
    mov     %rsi, %r11
    READ    exit
.Lall_read_exit:
    mov     this_thread@gottpoff(%rip), %r8
    mov     %fs:THREAD_TOP(%r8), %rcx
    CHECK_EXITING %rcx, %r9, %r10, .Lread_only_exit
    testl   $1 << 16 | 1 << 24, FRAME_CHAIN(%rcx) // Whether it is unrecorded or counted.
    jnz     .Lread_only_exit
    PLACE   %r9
    COMMIT  exit, TAG_READ_EXIT
    sub     $FRAME_BYTES, %rcx
    mov     %rcx, %fs:THREAD_TOP(%r8)
.Learly_exit:
    ret

    ABORT_SIGNATURE
.Lunread_exit:
    LEAVE_TO hook_function_exit
END arch_exit_reading

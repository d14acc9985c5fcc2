// Where instrumented code enters the runtime.
//
// Each hook handles the common case itself: a known site, as far below the top frame as it was the
// last time that this was its caller, with room in the ring. It leaves everything else to hooks.c and frames.c.
//
// The -pg hooks and the stubs run where the compiler expects no call, so they keep every register,
// and where hand-written code may have a use for them, the flags. The C code uses no vector register, and so needs no stack alignment either.
#include "hooks.inc"

// \few_slot and \slot are the function's slot, with few registers kept and with all. mcount comes
// after a prologue, which has spoilt the flags anyway.
.macro PG_HOOK name, with_flags, few_slot, slot, general, reading
FUNCTION \name
    endbr64
    KEEP_FEW \with_flags
    cmpq    $0, session + SESSION_READS_PMCS(%rip) // And the two fields after it.
    jne     .Lcount_\name
    .cfi_remember_state
1:  SAVE    rsi, rdi
    LOAD_THREAD %rdi, .Learly_\name
    mov     KEPT_BYTES(%rsp), %rcx
    mov     \slot, %rdx
    FIND_SITE \name, %rsi, %rcx, %rdx, , .Lslow_\name
    LOAD_TOP %rdi, %rcx, .Lunknown_\name
    lea     \slot, %rdx
    CHECK_CALLER %rcx, SITE_DISTANCE(%rsi), .Lelsewhere_\name
.Lplaced_\name:
    ENTER_SCOPE %rcx, .Lleft_out_\name
    PUSH_FRAME %rdi, %rcx, %rsi, .Lslow_\name
    mov     SITE_STUB(%rsi), %rax
    mov     %rax, (%rdx)
    PLACE   %rsi
    APPEND_AND %rdi, $TAG_CALL, %rsi, %rcx, .Lundo_\name, GIVE_BACK_AND_RETURN \with_flags, rdi, rsi

    FIND_SITE_FURTHER \name, %rsi

.Lleft_out_\name:
    LEAVE_OUT %rdi, .Lslow_\name
    PUSH_FRAME %rdi, %rcx, %rsi, .Lslow_\name
.Lleave_\name:
    GIVE_BACK_AND_RETURN \with_flags, rdi, rsi

// No hook sees a call that was left out return, so its frame may still be on top.
.Lelsewhere_\name:
    mov     SITE_DISTANCE(%rsi), %rax
    add     %rdx, %rax
2:  testb   $1, FRAME_UNRECORDED(%rcx)
    jz      3f
    cmp     %rax, FRAME_RETURN_SLOT(%rcx)
    ja      3f
    sub     $FRAME_BYTES, %rcx
    cmp     %rax, FRAME_RETURN_SLOT(%rcx)
    jne     2b
    jmp     .Lplaced_\name

3:  mov     %fs:THREAD_TOP(%rdi), %rcx
    CHECK_CALLER %rcx, SITE_SIDE_DISTANCE(%rsi), .Lslow_\name
    SAVE    r8, r9 // Now every argument register is at hand.
    mov     SITE_REGISTERS(%rsi), %r8
    mov     SITE_FUNCTION(%rsi), %r9
    shl     $VALUE_LABEL_SHIFT, %r9
    or      $1 << TICKS_SHIFT | TAG_VALUE, %r9
    SAVE    rsi
4:  movzbl  %r8b, %edx
    mov     (%rsp, %rdx), %rdx
    APPEND  %rdi, %r9, %rsi, %rcx, 5f, timeless
    btr     $TICKS_SHIFT, %r9
    shr     $8, %r8
    jnz     4b
    .cfi_remember_state
    RESTORE rsi, r9, r8
    mov     %fs:THREAD_TOP(%rdi), %rcx
    lea     \slot, %rdx
    CHECK_CALLER %rcx, SITE_SIDE_DISTANCE(%rsi), .Lslow_\name
    jmp     .Lplaced_\name
    .cfi_restore_state
    ABORT_SIGNATURE
5:  RESTORE rsi, r9, r8
    jmp     .Lslow_\name

    ABORT_SIGNATURE
.Lundo_\name:
    lea     \slot, %rdi
    CALL_KEEPING frames_take_back
.Lunknown_\name:
    xor     %esi, %esi
.Lslow_\name:
    mov     %rsi, %rdi
    lea     KEPT_BYTES + 8(%rsp), %rsi
    mov     %rbp, %rdx
    CALL_KEEPING \general
    jmp     .Lleave_\name

.Learly_\name:
    mov     KEPT_BYTES(%rsp), %rdi
    xor     %esi, %esi
    CALL_KEEPING early_call_keep
    jmp     .Lleave_\name

    .cfi_restore_state
.Lcount_\name:
    cmpw    $0, session + SESSION_DISABLED(%rip)
    jne     .Ldisabled_\name
    cmpw    $0, session + SESSION_READS_PMCS(%rip)
    jne     \reading
    LOAD_THREAD %rdx, 1b
    mov     %fs:THREAD_WRITER(%rdx), %rcx
    test    %rcx, %rcx
    jz      1b
    mov     WRITER_ARC_TABLE(%rcx), %rcx
    test    %rcx, %rcx
    jz      1b
    COUNT_ARC FEW_KEPT_BYTES(%rsp), \few_slot, 1b, GIVE_BACK_AND_RETURN \with_flags
.Ldisabled_\name:
    GIVE_BACK_AND_RETURN \with_flags
END \name
.endm

PG_HOOK mcount, 0, 8(%rbp), 8(%rbp), hook_mcount, arch_mcount_reading
PG_HOOK __fentry__, 1, (FEW_KEPT_BYTES+8)(%rsp), (KEPT_BYTES+8)(%rsp), hook_fentry, arch_fentry_reading

    .globl _mcount
    .set _mcount, mcount

// -minstrument-return=call runs this before tail calls too, which would cut them from their
// callers. The stub sees the real return.
FUNCTION __return__
    endbr64
    ret
END __return__

// Tail calls return together.
.macro POP_AND_RETURN
    mov     this_thread@gottpoff(%rip), %rdi
9:  cmpw    $0, FRAME_CHAIN(%rcx)
    lea     -FRAME_BYTES(%rcx), %rcx
    jne     9b
    mov     %rcx, %fs:THREAD_TOP(%rdi)
    GIVE_BACK_AND_RETURN 1, rdi, rsi
.endm

// A stub has called this, so its return address is in the slot that the function returned through.
    .hidden arch_return_entry
FUNCTION arch_return_entry
    KEEP_FEW 1
    SAVE    rsi, rdi
    mov     this_thread@gottpoff(%rip), %rdi
    LOAD_TOP %rdi, %rcx, 3f
    lea     KEPT_BYTES(%rsp), %rdx
1:  cmp     %rdx, FRAME_RETURN_SLOT(%rcx)
    jne     2f
    cmpb    $0, FRAME_COUNTED(%rcx)
    jne     3f
    shl     $PLACE_SHIFT, %rdx
    APPEND_AND %rdi, $TAG_RETURN, %rsi, %rdi, 3f, POP_AND_RETURN

2:  ja      3f // Callees that were left out may still be on top.
    testb   $1, FRAME_UNRECORDED(%rcx)
    lea     -FRAME_BYTES(%rcx), %rcx
    jnz     1b
    jmp     3f

    ABORT_SIGNATURE
3:  lea     KEPT_BYTES(%rsp), %rdi
    CALL_KEEPING hook_return
    GIVE_BACK_AND_RETURN 1, rdi, rsi
END arch_return_entry

// These two are ordinary functions of (the function, its return address).
FUNCTION __cyg_profile_func_enter
    endbr64
    cmpl    $0, session + SESSION_READS_PMCS(%rip) // And `is_disabled`.
    jne     arch_enter_reading
    LOAD_THREAD %r10, 3f
    LOAD_TOP %r10, %rcx, 8f
    mov     (%rsp), %r8
    FIND_SITE enter, %r11, %r8, %rsi, %rdi, 2f
    FIND_SLOT %r11
    CHECK_CALLER %rcx, SITE_DISTANCE(%r11), 5f
    ENTER_SCOPE %rcx, 6f
    PUSH_FRAME %r10, %rcx, %r11, 2f
    PLACE   %r11
    APPEND_AND %r10, $TAG_CALL, %r8, %r9, 4f, ret

    FIND_SITE_FURTHER enter, %r11

6:  LEAVE_OUT %r10, 2f
    PUSH_FRAME %r10, %rcx, %r11, 2f
    ret

// It takes back its frame, in rcx. A task that shares this thread's storage may have moved the top.
    ABORT_SIGNATURE
4:  sub     $FRAME_BYTES, %rcx
    mov     %rcx, %fs:THREAD_TOP(%r10)
8:  xor     %r11d, %r11d
2:  lea     8(%rsp), %rdx
    mov     %rbp, %rcx
    mov     %r11, %r8
    jmp     hook_function_enter

3:  mov     %rdi, %rsi
    mov     (%rsp), %rdi
    jmp     early_call_keep

// It is only counted, under a key that has its caller.
5:  CHECK_CALLER %rcx, SITE_SIDE_DISTANCE(%r11), 2b
    ENTER_SCOPE %rcx, 2b
    bts     $8 * (FRAME_UNRECORDED - FRAME_SCOPE), %rax
    PUSH_FRAME %r10, %rcx, %r11, 2b
    cmp     %r11, FRAME_SITE(%rcx) // Its callees' keys need the frame unspoilt.
    jne     4b
    cmp     %rdx, FRAME_RETURN_SLOT(%rcx)
    jne     4b
    mov     FRAME_SITE - FRAME_BYTES(%rcx), %r8
    mov     SITE_FUNCTION(%r8), %r8
    shl     $ENTRY_CALLER_SHIFT, %r8
    bts     $63, %r8
    xor     %rsi, %r8
    mov     %rcx, %r9
    mov     %fs:THREAD_WRITER(%r10), %rcx
    mov     WRITER_ARC_TABLE(%rcx), %rcx
    test    %rcx, %rcx
    jz      7f
    COUNT_ARC (%rsp), %r8, 7f, ret
7:  mov     %r9, %rcx
    jmp     4b
END __cyg_profile_func_enter

.macro POP_ONE_AND_RETURN
    sub     $FRAME_BYTES, %rcx
    mov     %rcx, %fs:THREAD_TOP(%r10)
    ret
.endm

// While disabled, it still ends the calls that began before.
FUNCTION __cyg_profile_func_exit
    endbr64
    cmpw    $0, session + SESSION_READS_PMCS(%rip)
    jne     arch_exit_reading
    LOAD_THREAD %r10, 3f
    LOAD_TOP %r10, %rcx, 4f
    CHECK_EXITING %rcx, %r11, %rdi, 4f
    testl   $1 << 16 | 1 << 24, FRAME_CHAIN(%rcx) // Whether it is unrecorded or counted.
    jnz     1f
    PLACE   %r11
    APPEND_AND %r10, $TAG_EXIT, %r8, %r9, 2f, POP_ONE_AND_RETURN

1:  testb   $1, FRAME_UNRECORDED(%rcx)
    jz      2f
    POP_ONE_AND_RETURN

4:  cmpw    $0, session + SESSION_DISABLED(%rip)
    je      2f
3:  ret

    ABORT_SIGNATURE
2:  lea     8(%rsp), %rdx
    mov     %rbp, %rcx
    jmp     hook_function_exit
END __cyg_profile_func_exit

// These take a tag or a whole head, and a body. Each gives whether it has written the raw event.
.macro APPENDER name, how
    .hidden \name
FUNCTION \name
    mov     this_thread@gottpoff(%rip), %rcx
    mov     %rsi, %rdx
    APPEND  %rcx, %rdi, %r8, %r9, 1f, \how
    mov     $1, %eax
    ret
    ABORT_SIGNATURE
1:  xor     %eax, %eax
    ret
END \name
.endm

APPENDER arch_append_event, timed
APPENDER arch_append_watchfully, watchful
APPENDER arch_append_timeless, timeless

.macro HIDDEN_ALIAS name, target
    .globl \name
    .hidden \name
    .set \name, \target
.endm

HIDDEN_ALIAS arch_hook_mcount, mcount
HIDDEN_ALIAS arch_hook_fentry, __fentry__
HIDDEN_ALIAS arch_hook_enter, __cyg_profile_func_enter
HIDDEN_ALIAS arch_hook_exit, __cyg_profile_func_exit

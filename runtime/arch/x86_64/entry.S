// Where instrumented code enters the runtime.
//
// Each hook handles the common case itself: a known site, reached straight from the top frame, with
// room in the ring. It leaves everything else to hooks.c and frames.c.
//
// The -pg hooks and the stubs run where the compiler expects no call, so they keep every register
// and the flags. The C code uses no vector register, and so needs no stack alignment either.
#include "layout.h"
#include "macros.inc"

// Loads the offset of this_thread into \thread and its top frame into \top. Another library's ifunc
// resolver can call a hook before this one is relocated; until then that offset reads as zero.
.macro LOAD_TOP thread, top, unrelocated, unattached
    mov this_thread@gottpoff(%rip), \thread
    test \thread, \thread
    jz \unrelocated
    mov %fs:THREAD_TOP(\thread), \top
    test \top, \top
    jz \unattached
.endm

// Loads the site for a key into \site, or 0, and fails unless it is fast. Uses rax and rdx.
.macro FIND_SITE site, pc, returns_to, target, fail
    mov \pc, %rax
    mov \returns_to, %rdx
    lea (%rdx, %rax, 8), %rax
    imul $SITE_HASH_FACTOR, %eax, %eax
    shr $SITE_HASH_SHIFT, %eax
    lea site_buckets(%rip), \site
    mov (\site, %rax, 8), \site
    mov \pc, %rax
    jmp .Ltry\@
.Lnext\@:
    mov SITE_NEXT(\site), \site
.Ltry\@:
    test \site, \site
    jz \fail
    cmp %rax, SITE_PC(\site)
    jne .Lnext\@
    cmp %rdx, SITE_RETURNS_TO(\site)
    jne .Lnext\@
    .ifnb \target
    cmp \target, SITE_TARGET(\site)
    jne .Lnext\@
    .endif
    cmpb $0, SITE_FAST(\site)
    je \fail
.endm

// Pushes a frame above \top, provided that one made the call, is near, and lets its callees show.
// Takes the slot in rdx, and uses rax.
// A handler that runs in here spoils this one frame, which only sends its return down the slow path.
.macro PUSH_FRAME thread, top, site, callers_fp, fail, unrecorded=0
    cmpq $FRAME_END_MARK, FRAME_BYTES + FRAME_SITE(\top)
    je \fail
    mov FRAME_RETURN_SLOT(\top), %rax
    sub %rdx, %rax
    cmp $NEAR_BYTES, %rax
    ja \fail
    lea 8(%rdx), %rax
    cmpb $BASE_FP, SITE_PARENT_BASE(\site)
    cmove \callers_fp, %rax
    sub FRAME_RETURN_SLOT(\top), %rax
    add SITE_PARENT_OFFSET(\site), %eax
    jnz \fail
    mov FRAME_SCOPE(\top), %eax
    dec %eax
    js \fail
    .if \unrecorded
    bts $8 * (FRAME_UNRECORDED - FRAME_SCOPE), %rax
    .endif
    add $FRAME_BYTES, \top
    mov %rdx, FRAME_RETURN_SLOT(\top)
    mov \site, FRAME_SITE(\top)
    mov %rax, FRAME_SCOPE(\top) // And zero in the other details.
    mov \top, %fs:THREAD_TOP(\thread)
.endm

// Turns the slot in rdx into raw_place(slot, the site's function). Uses rax.
.macro PLACE site
    shl $PLACE_SHIFT, %rdx
    mov SITE_FUNCTION(\site), %eax
    or %rax, %rdx
.endm

// Writes a raw event whose body is in rdx, as a restartable sequence. Uses rax, rdx, \ring
// and \raw, which may be \thread. It fails if a counter's guard has moved, unless \guards is 0.
// Work that comes before the clock is read overlaps with it, so little follows.
.macro APPEND thread, tag, ring, raw, fail, guards=1, timed=1
    SEQUENCE \thread, \ring, .Lend\@, \fail
    mov %fs:THREAD_WRITER(\thread), %rax
    .if \guards
    mov WRITER_GUARDS(%rax), \raw
    test \raw, \raw
    jz .Lstill\@
.Lguard\@:
    mov GUARD_WORD(\raw), \ring
    mov (\ring), \ring
    cmp GUARD_EXPECTED(\raw), \ring
    jne \fail
    mov GUARD_NEXT(\raw), \raw
    test \raw, \raw
    jnz .Lguard\@
.Lstill\@:
    .endif
    mov WRITER_RING(%rax), \ring
    test \ring, \ring
    jz \fail
    mov RING_HEAD(\ring), \raw
    cmp WRITER_LIMIT(%rax), \raw
    jae \fail
    and WRITER_MASK(%rax), \raw
    add \raw, \raw
    mov %rdx, RING_EVENTS + 8(\ring, \raw, 8)
    .if \timed
    movw \tag, RING_EVENTS(\ring, \raw, 8)
    prefetchw RING_EVENTS + 512(\ring, \raw, 8) // The recorder's core had this line last.
    rdtsc
    mov %eax, RING_EVENTS + TICKS_SHIFT / 8(\ring, \raw, 8)
    mov %dx, RING_EVENTS + TICKS_SHIFT / 8 + 4(\ring, \raw, 8)
    .else
    mov     \tag, RING_EVENTS(\ring, \raw, 8)
    .endif
    incq RING_HEAD(\ring) // x86 keeps stores in order, so the recorder sees the event first.
.Lend\@:
.endm

// A hook that only counts needs the first few registers.
#define FEW_KEPT_BYTES 32
#define KEPT_BYTES 48

// Comes after SAVE rcx.
.macro KEEP_FEW
    SAVE    rax
    seto    %al
    lahf
    SAVE    rax, rdx
.endm

.macro KEEP
    SAVE    rcx
    KEEP_FEW
    SAVE    rsi, rdi
.endm

.macro GIVE_BACK_AND_RETURN more:vararg
    .cfi_remember_state
    .ifnb \more
    RESTORE \more
    .endif
    RESTORE rdx, rax
    add     $127, %al // Overflows if seto gave 1.
    sahf
    RESTORE rax, rcx
    ret
    .cfi_restore_state
.endm

// Counts a call in the arc table that rcx names, as arc_counts.c does, and returns from the hook.
.macro COUNT_ARC pc, returns_to, fail, leave=GIVE_BACK_AND_RETURN
    mov     \pc, %rax
    mov     \returns_to, %rdx
    lea     (%rdx, %rax, 8), %eax
    imul    $SITE_HASH_FACTOR, %eax, %eax
    shr     %cl, %eax
    xor     %cl, %cl
    lea     (%rax, %rax, ENTRY_BYTES / 8 - 1), %rax
    lea     (%rcx, %rax, 8), %rcx
    mov     \pc, %rax
    cmp     %rdx, ENTRY_RETURNS_TO(%rcx)
    jne     .Lfurther\@
    cmp     %rax, ENTRY_PC(%rcx)
    jne     .Lfurther\@
.Lfound\@:
    incq    ENTRY_CALLS(%rcx) // One instruction, so a signal handler cannot come between.
    \leave
.Lfurther\@:
    .rept ENTRY_PROBES - 1
    cmpq    $0, ENTRY_PC(%rcx)
    je      \fail
    add     $ENTRY_BYTES, %rcx
    cmp     %rdx, ENTRY_RETURNS_TO(%rcx)
    jne     9f
    cmp     %rax, ENTRY_PC(%rcx)
    je      .Lfound\@
9:
    .endr
    jmp     \fail
.endm

.macro CALL_KEEPING function
    SAVE r8, r9, r10, r11
    call \function
    RESTORE r11, r10, r9, r8
.endm

// \few_slot and \slot are the function's slot, with few registers kept and with all.
.macro PG_HOOK name, few_slot, slot, callers_fp, general
FUNCTION \name
    endbr64
    SAVE    rcx
    mov     session + SESSION_DISABLED(%rip), %ecx
    jrcxz   .Lenabled\@ // It leaves the flags alone.
    .cfi_remember_state
    RESTORE rcx
    ret
    .cfi_restore_state
.Lenabled\@:
    KEEP_FEW
    mov     this_thread@gottpoff(%rip), %rcx
    test    %rcx, %rcx
    jz      6f
    mov     %fs:THREAD_WRITER(%rcx), %rcx
    test    %rcx, %rcx
    jz      6f
    mov     WRITER_ARC_TABLE(%rcx), %rcx
    test    %rcx, %rcx
    jnz     7f
    .cfi_remember_state
6:  SAVE    rsi, rdi
    LOAD_TOP %rdi, %rcx, 5f, 3f
    FIND_SITE %rsi, KEPT_BYTES(%rsp), \slot, , 8f
0:  lea \slot, %rdx
    PUSH_FRAME %rdi, %rcx, %rsi, \callers_fp, 4f
    mov SITE_STUB(%rsi), %rax
    mov %rax, (%rdx)
    PLACE %rsi
    APPEND %rdi, $TAG_CALL, %rsi, %rcx, 2f
1:  GIVE_BACK_AND_RETURN rdi, rsi
    ABORT_SIGNATURE
2:  lea \slot, %rdi
    CALL_KEEPING frames_take_back
3:  xor %esi, %esi
4:  mov %rsi, %rdi
    lea KEPT_BYTES + 8(%rsp), %rsi
    mov %rbp, %rdx
    CALL_KEEPING \general
    jmp 1b
5:  mov KEPT_BYTES(%rsp), %rdi
    xor %esi, %esi
    CALL_KEEPING early_call_keep
    jmp 1b
8:  test    %rsi, %rsi
    jz      4b
    cmpb    $0, SITE_FAST_WITH_ARGS(%rsi)
    je      4b
    SAVE    r8, r9, r10, r11, rdi, rsi, rcx
    mov     %rsi, %rdi
    lea     KEPT_BYTES + 56(%rsp), %rsi
    call    values_emit_fast
    RESTORE rcx, rsi, rdi, r11, r10, r9, r8
    jmp     0b
    .cfi_restore_state
7:  COUNT_ARC   FEW_KEPT_BYTES(%rsp), \few_slot, 6b
END \name
.endm

PG_HOOK mcount, 8(%rbp), 8(%rbp), (%rbp), hook_mcount
PG_HOOK __fentry__, (FEW_KEPT_BYTES+8)(%rsp), (KEPT_BYTES+8)(%rsp), %rbp, hook_fentry

    .globl _mcount
    .set _mcount, mcount

// -minstrument-return=call runs this before tail calls too, which would cut them from their
// callers. The stub sees the real return.
FUNCTION __return__
    endbr64
    ret
END __return__

// A stub has called this, so its return address is in the slot that the function returned through.
    .hidden arch_return_entry
FUNCTION arch_return_entry
    KEEP
    LOAD_TOP %rdi, %rcx, 2f, 2f
    lea KEPT_BYTES(%rsp), %rdx
    cmp %rdx, FRAME_RETURN_SLOT(%rcx)
    jne 2f
    cmpb $0, FRAME_COUNTED(%rcx)
    jne 2f
    shl $PLACE_SHIFT, %rdx
    APPEND %rdi, $TAG_RETURN, %rsi, %rdi, 2f
    mov this_thread@gottpoff(%rip), %rdi
3:  cmpw $0, FRAME_CHAIN(%rcx) // Tail calls return together.
    lea -FRAME_BYTES(%rcx), %rcx
    jne 3b
    mov %rcx, %fs:THREAD_TOP(%rdi)
1:  GIVE_BACK_AND_RETURN rdi, rsi
    ABORT_SIGNATURE
2:  lea KEPT_BYTES(%rsp), %rdi
    CALL_KEEPING frames_return_through_stub
    jmp 1b
END arch_return_entry

// Loads the slot of the site in r11 into rdx, and its caller's frame pointer, or 0, into r9.
.macro FIND_SLOT
    lea 8(%rsp), %rdx
    xor %r9d, %r9d
    cmpb $BASE_FP, SITE_SLOT_BASE(%r11)
    jne .Lbased\@
    mov %rbp, %rdx
    mov (%rbp), %r9
.Lbased\@:
    movslq SITE_SLOT_OFFSET(%r11), %rax
    add %rax, %rdx
.endm

// These two are ordinary functions of (the function, its return address).
FUNCTION __cyg_profile_func_enter
    endbr64
    cmpl $0, session + SESSION_DISABLED(%rip)
    jne 7f
    LOAD_TOP %r10, %rcx, 3f, 2f
    FIND_SITE %r11, (%rsp), %rsi, %rdi, 5f
    FIND_SLOT
    PUSH_FRAME %r10, %rcx, %r11, %r9, 2f
    PLACE %r11
    APPEND %r10, $TAG_CALL, %r8, %r9, 4f
7:  ret
    ABORT_SIGNATURE
4:  subq $FRAME_BYTES, %fs:THREAD_TOP(%r10)
2:  lea 8(%rsp), %rdx
    mov %rbp, %rcx
    jmp hook_function_enter
3:  mov %rdi, %rsi
    mov (%rsp), %rdi
    jmp early_call_keep
5:  test %r11, %r11
    jz 2b
    cmpb $0, SITE_FAST_WITH_ARGS(%r11)
    je 2b
    FIND_SLOT // It is only counted, under a key that has its caller.
    PUSH_FRAME %r10, %rcx, %r11, %r9, 2b, unrecorded=1
    cmp %r11, FRAME_SITE(%rcx) // Its callees' keys need the frame unspoilt.
    jne 4b
    cmp %rdx, FRAME_RETURN_SLOT(%rcx)
    jne 4b
    mov FRAME_SITE - FRAME_BYTES(%rcx), %r8
    mov SITE_FUNCTION(%r8), %r8d
    shl $ENTRY_CALLER_SHIFT, %r8
    bts $63, %r8
    xor %rsi, %r8
    mov %fs:THREAD_WRITER(%r10), %rcx
    mov WRITER_ARC_TABLE(%rcx), %rcx
    test %rcx, %rcx
    jz 4b
    COUNT_ARC (%rsp), %r8, 4b, ret
END __cyg_profile_func_enter

// While disabled, it still ends the calls that began before.
FUNCTION __cyg_profile_func_exit
    endbr64
    LOAD_TOP %r10, %rcx, 3f, 4f
    mov FRAME_RETURN_SLOT(%rcx), %rdx
    mov %rdx, %rax
    sub %rsp, %rax
    cmp $NEAR_BYTES, %rax
    ja 4f
    mov FRAME_SITE(%rcx), %r11
    cmp %rdi, SITE_TARGET(%r11)
    jne 4f
    testb $1, FRAME_UNRECORDED(%rcx)
    jne 1f
    cmpb $0, FRAME_COUNTED(%rcx)
    jne 2f
    PLACE %r11
    APPEND %r10, $TAG_EXIT, %r8, %r9, 2f
1:  sub $FRAME_BYTES, %rcx
    mov %rcx, %fs:THREAD_TOP(%r10)
3:  ret
4:  cmpl $0, session + SESSION_DISABLED(%rip)
    je 2f
    ret
    ABORT_SIGNATURE
2:  lea 8(%rsp), %rdx
    mov %rbp, %rcx
    jmp hook_function_exit
END __cyg_profile_func_exit

    .hidden arch_append_event
FUNCTION arch_append_event
    mov this_thread@gottpoff(%rip), %rcx
    mov %rsi, %rdx
    APPEND %rcx, %di, %r8, %r9, 1f, guards=0
    mov $1, %eax
    ret
    ABORT_SIGNATURE
1:  xor %eax, %eax
    ret
END arch_append_event

    .hidden arch_append_timeless
FUNCTION arch_append_timeless
    mov     this_thread@gottpoff(%rip), %rcx
    mov     %rsi, %rdx
    APPEND  %rcx, %rdi, %r8, %r9, 1f, guards=0, timed=0
    mov     $1, %eax
    ret
    ABORT_SIGNATURE
1:  xor     %eax, %eax
    ret
END arch_append_timeless

.macro HIDDEN_ALIAS name, target
    .globl \name
    .hidden \name
    .set \name, \target
.endm

HIDDEN_ALIAS arch_hook_mcount, mcount
HIDDEN_ALIAS arch_hook_fentry, __fentry__
HIDDEN_ALIAS arch_hook_enter, __cyg_profile_func_enter
HIDDEN_ALIAS arch_hook_exit, __cyg_profile_func_exit

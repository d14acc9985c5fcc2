// The steps that the hooks in entry.S and reading.S are made of.
#include "macros.inc"

// Loads the offset of this_thread into \thread. Another library's ifunc resolver can call a hook
// before this one is relocated; until then that offset reads as zero.
.macro LOAD_THREAD thread, unrelocated
    mov     this_thread@gottpoff(%rip), \thread
    test    \thread, \thread
    jz      \unrelocated
.endm

.macro LOAD_TOP thread, top, unattached
    mov     %fs:THREAD_TOP(\thread), \top
    test    \top, \top
    jz      \unattached
.endm

// Loads the site for a key into \site, or else 0 and fails. Uses \pc and rax.
// FIND_SITE_FURTHER must follow, out of the way.
.macro FIND_SITE name, site, pc, returns_to, target, fail
    lea     (\returns_to, \pc, 8), %eax
    imul    $SITE_HASH_FACTOR, %eax, %eax
    shr     $SITE_HASH_SHIFT, %eax
    lea     site_buckets(%rip), \site
    mov     (\site, %rax, 8), \site
.Ltry_\name:
    test    \site, \site
    jz      \fail
    cmp     \pc, SITE_PC(\site)
    jne     .Lnext_\name
    cmp     \returns_to, SITE_RETURNS_TO(\site)
    jne     .Lnext_\name
.ifnb \target
    cmp     \target, SITE_TARGET(\site)
    jne     .Lnext_\name
.endif
.endm

.macro FIND_SITE_FURTHER name, site
.Lnext_\name:
    mov     SITE_NEXT(\site), \site
    jmp     .Ltry_\name
.endm

// Fails unless the slot in rdx is \distance below that of \top. Uses rax.
.macro CHECK_CALLER top, distance, fail
    mov     FRAME_RETURN_SLOT(\top), %rax
    sub     %rdx, %rax
    cmp     \distance, %rax
    jne     \fail
.endm

// Loads the scope for the callees of a call from \top into rax, and fails if that call is not shown.
.macro ENTER_SCOPE top, fail
    mov     FRAME_SCOPE(\top), %eax
    dec     %eax
    js      \fail
.endm

// After that has failed: makes rax the details of a frame that is left out, if it is sure to be.
.macro LEAVE_OUT thread, fail
    add     $2, %eax // SCOPE_EXCLUDED and 0 become 0 and 1.
    cmp     $1, %eax
    ja      \fail
    cmpl    $0, session + SESSION_NEEDS_RESYNC(%rip)
    jne     \fail
    cmpl    $0, settings + SETTINGS_FILTERED(%rip)
    je      \fail
    cmpb    $0, %fs:THREAD_SHARED(\thread)
    jne     \fail
    dec     %eax
    bts     $8 * (FRAME_UNRECORDED - FRAME_SCOPE), %rax
.endm

// Writes a frame above \top, with the slot in rdx and the details in rax, and moves \top to it.
// A handler that runs in here spoils this one frame, which only sends its return down the slow path.
.macro WRITE_FRAME top, site, fail
    cmpq    $FRAME_END_MARK, FRAME_BYTES + FRAME_SITE(\top)
    je      \fail
    add     $FRAME_BYTES, \top
    mov     %rdx, FRAME_RETURN_SLOT(\top)
    mov     \site, FRAME_SITE(\top)
    mov     %rax, FRAME_SCOPE(\top)
.endm

.macro PUSH_FRAME thread, top, site, fail
    WRITE_FRAME \top, \site, \fail
    mov     \top, %fs:THREAD_TOP(\thread)
.endm

// For -finstrument-functions: loads the slot of the hook's caller into rdx. Uses rax.
.macro FIND_SLOT site
    lea     8(%rsp), %rdx
    cmpb    $BASE_FP, SITE_SLOT_BASE(\site)
    cmove   %rbp, %rdx
    movslq  SITE_SLOT_OFFSET(\site), %rax
    add     %rax, %rdx
.endm

// Likewise: fails unless \top is near, and of \function. Loads its slot into rdx, and its \site.
.macro CHECK_EXITING top, site, function, fail
    mov     FRAME_RETURN_SLOT(\top), %rdx
    mov     %rdx, %rax
    sub     %rsp, %rax
    cmp     $NEAR_BYTES, %rax
    ja      \fail
    mov     FRAME_SITE(\top), \site
    cmp     \function, SITE_TARGET(\site)
    jne     \fail
.endm

// Turns the slot in rdx into raw_place(slot, the site's function).
.macro PLACE site
    shl     $PLACE_SHIFT, %rdx
    or      SITE_FUNCTION(\site), %rdx
.endm

// Writes a raw event whose body is in rdx, as a restartable sequence. Uses rax, rdx, \ring and \raw,
// which may be \thread. \how is one of:
//   timed     reads the clock. Work that comes before that overlaps with it, so little follows.
//   watchful  fails if a counter's guard has moved, and takes a coarse clock's tick if there is one.
//   timeless  takes \tag for the whole head.
.macro APPEND thread, tag, ring, raw, fail, how=timed
    SEQUENCE \thread, \ring, .Lend\@, \fail
    mov     %fs:THREAD_WRITER(\thread), %rax
.ifc \how, watchful
    mov     WRITER_GUARDS(%rax), \raw
    test    \raw, \raw
    jz      .Lstill\@
.Lguard\@:
    mov     GUARD_WORD(\raw), \ring
    mov     (\ring), \ring
    cmp     GUARD_EXPECTED(\raw), \ring
    jne     \fail
    mov     GUARD_NEXT(\raw), \raw
    test    \raw, \raw
    jnz     .Lguard\@
.Lstill\@:
.endif
    mov     WRITER_RING(%rax), \ring
    test    \ring, \ring
    jz      \fail
    mov     RING_HEAD(\ring), \raw
    cmp     WRITER_LIMIT(%rax), \raw
    jae     \fail
    and     WRITER_MASK(%rax), \raw
    shl     $4, \raw
    mov     %rdx, RING_EVENTS + 8(\ring, \raw)
    prefetchw RING_EVENTS + 512(\ring, \raw) // The recorder's core had this line last.
.ifc \how, timeless
    mov     \tag, RING_EVENTS(\ring, \raw)
.else
.ifc \how, watchful
    mov     WRITER_TICK_MASK(%rax), %rax
    and     session + SESSION_TICK(%rip), %rax
    jnz     .Lstamped\@
.endif
    rdtsc
    shl     $32 + TICKS_SHIFT, %rdx
    shl     $TICKS_SHIFT, %rax
    or      %rdx, %rax
.Lstamped\@:
    or      \tag, %rax
    mov     %rax, RING_EVENTS(\ring, \raw)
.endif
    incq    RING_HEAD(\ring) // x86 keeps stores in order, so the recorder sees the event first.
.Lend\@:
.endm

// Appends as the thread needs it, and then does \finish, which must leave.
.macro APPEND_AND thread, tag, ring, raw, fail, finish:vararg
    cmpb    $0, %fs:THREAD_IS_WATCHFUL(\thread)
    jne     .Lwatchful\@
    APPEND  \thread, \tag, \ring, \raw, \fail
    \finish
.Lwatchful\@:
    APPEND  \thread, \tag, \ring, \raw, \fail, watchful
    \finish
.endm

// A hook that only counts needs the first few registers. The order is known to arch.h.
#define FEW_KEPT_BYTES 32
#define KEPT_BYTES 48

.macro KEEP_FEW with_flags
    SAVE    rcx, rax
.if \with_flags
    seto    %al
    lahf
.endif
    SAVE    rax, rdx
.endm

.macro GIVE_BACK_AND_RETURN with_flags, more:vararg
    .cfi_remember_state
.ifnb \more
    RESTORE \more
.endif
    RESTORE rdx, rax
.if \with_flags
    add     $127, %al // Overflows if seto gave 1.
    sahf
.endif
    RESTORE rax, rcx
    ret
    .cfi_restore_state
.endm

// Counts a call in the arc table that rcx names, as arc_counts.c does, and then does \leave.
.macro COUNT_ARC pc, returns_to, fail, leave:vararg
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
    SAVE    r8, r9, r10, r11
    call    \function
    RESTORE r11, r10, r9, r8
.endm

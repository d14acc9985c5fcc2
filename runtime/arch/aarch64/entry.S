// Where instrumented code enters the runtime. x86_64/entry.S has the same steps, and their reasons.
//
// The -pg hooks and the stubs keep every register and the flags. Their fast paths save few
// registers, and have no instruction that sets a flag. Only _mcount spoils x16 and x17, as the PLT
// has done before it.
//
// Throughout, x4 is the thread, x3 the site, x2 the top frame and x16 the slot.
#include "layout.h"
#include "macros.inc"

#define ADDRESS_MASK ((1 << ADDRESS_BITS) - 1)
#define UNRECORDED_MASK (1 << (8 * (FRAME_UNRECORDED - FRAME_SCOPE))) // In the details.
#define KEPT_FLAGS (KEPT_BYTES - 24)
#define KEPT_RECORD (KEPT_BYTES - 16)

.macro HASH pc, returns_to
    add     x0, \returns_to, \pc, lsl 3
    ldr     w1, .Lhash_factor
    mul     w0, w0, w1
.endm

// Loads the site for a key, or else 0 and fails. The pc is in x30. Uses x0 and x1.
// FIND_SITE_FURTHER must follow, out of the way.
.macro FIND_SITE name, returns_to, target, fail
    HASH    x30, \returns_to
    lsr     w0, w0, SITE_HASH_SHIFT
    adrp    x3, site_buckets
    ldr     x3, [x3, x0, lsl 3] // What depends on this pairs with the exchange in create().
.Ltry_\name:
    cbz     x3, \fail
    ldp     x0, x1, [x3, SITE_PC]
    eor     x0, x0, x30
    eor     x1, x1, \returns_to
    orr     x0, x0, x1
.ifnb \target
    ldr     x1, [x3, SITE_TARGET]
    eor     x1, x1, \target
    orr     x0, x0, x1
.endif
    cbnz    x0, .Lnext_\name
    add     x3, x3, x0 // Adds 0, so that later loads follow the pc's. Pairs with revive().
.endm

.macro FIND_SITE_FURTHER name
.Lnext_\name:
    ldr     x3, [x3, SITE_NEXT]
    b       .Ltry_\name
.endm

// Fails unless the slot is as far below the top frame's as x1 says. Uses x0.
.macro CHECK_CALLER fail
    ldr     x0, [x2, FRAME_RETURN_SLOT]
    sub     x0, x0, x16
    sub     x0, x0, x1
    cbnz    x0, \fail
.endm

// Loads the scope for the callees into x0, and fails if the call is not shown.
.macro ENTER_SCOPE fail
    ldr     w0, [x2, FRAME_SCOPE]
    sub     w0, w0, 1
    tbnz    w0, 31, \fail
.endm

// After that has failed: makes x0 the details of a frame that is left out, if it is sure to be.
.macro LEAVE_OUT fail
    add     w0, w0, 2 // SCOPE_EXCLUDED and 0 become 0 and 1.
    lsr     w1, w0, 1
    cbnz    w1, \fail
    ldr     w1, session + SESSION_NEEDS_RESYNC
    cbnz    w1, \fail
    ldr     w1, settings + SETTINGS_FILTERED
    cbz     w1, \fail
    ldrb    w1, [x4, THREAD_SHARED]
    cbnz    w1, \fail
    sub     w0, w0, 1
    orr     x0, x0, UNRECORDED_MASK
.endm

// Writes a frame above the top, with the details in x0, and leaves x2 at it. It counts once that is
// stored in the thread. A handler that runs before spoils this one frame.
.macro WRITE_FRAME fail
    ldr     x1, [x2, FRAME_BYTES + FRAME_SITE]
    tbnz    x1, 0, \fail // FRAME_END_MARK
    stp     x16, x3, [x2, FRAME_BYTES]!
    str     x0, [x2, FRAME_SCOPE]
.endm

// Writes a raw event whose body is in x3, as a restartable sequence. x0 has the thread's `rseq_cs`.
// Uses x0, x1, x3, \ring and \head. \tag is a number or x5. \how is timed, watchful or timeless.
.macro APPEND tag, ring, head, fail, how=timed
    SEQUENCE x0, x1, .Lend\@, \fail
    ldr     x0, [x4, THREAD_WRITER]
.ifc \how, watchful
    ldr     \head, [x0, WRITER_GUARDS]
    cbz     \head, .Lstill\@
.Lguard\@:
    ldp     x1, \ring, [\head, GUARD_WORD]
    ldr     x1, [x1]
    eor     x1, x1, \ring
    cbnz    x1, \fail
    ldr     \head, [\head, GUARD_NEXT]
    cbnz    \head, .Lguard\@
.Lstill\@:
.endif
    ldp     x1, \ring, [x0, WRITER_LIMIT]
    cbz     \ring, \fail
    ldr     \head, [\ring, RING_HEAD]
    sub     x1, \head, x1
    tbz     x1, 63, \fail
    ldr     x1, [x0, WRITER_MASK]
    and     x1, x1, \head
    add     x1, \ring, x1, lsl 4
.ifc \how, timeless
    stp     \tag, x3, [x1, RING_EVENTS]
.else
.ifc \how, watchful
    str     x3, [x1, RING_EVENTS + 8]
    ldr     x0, [x0, WRITER_TICK_MASK]
    ldr     x3, session + SESSION_TICK
    and     x0, x0, x3
    cbnz    x0, .Lstamped\@
.endif
    mrs     x0, cntvct_el0
    lsl     x0, x0, TICKS_SHIFT
.Lstamped\@:
.ifc \tag, x5
    orr     x0, x0, \tag
.else
    movk    x0, \tag
.endif
.ifc \how, watchful
    str     x0, [x1, RING_EVENTS]
.else
    stp     x0, x3, [x1, RING_EVENTS]
.endif
.endif
    add     \head, \head, 1
    stlr    \head, [\ring] // Pairs with the load of `head` in ring_reader_refresh().
.Lend\@:
.endm

// Appends as the thread needs it, and then does \finish, which must leave.
.macro APPEND_AND tag, ring, head, fail, finish:vararg
    ldp     x0, x1, [x4, THREAD_RSEQ_CS]
    tbnz    x1, 0, .Lwatchful\@ // THREAD_IS_WATCHFUL
    APPEND  \tag, \ring, \head, \fail
    \finish
.Lwatchful\@:
    APPEND  \tag, \ring, \head, \fail, watchful
    \finish
.endm

// Counts a call in the arc table that x17 names, as arc_counts.c does. The pc is in x30. Uses x0,
// x1, x16 and x17.
.macro COUNT_ARC returns_to, fail
    HASH    x30, \returns_to
    lsr     w0, w0, w17
    and     x17, x17, ~0xff
    mov     x1, ENTRY_BYTES
    madd    x17, x0, x1, x17
    mov     x16, ENTRY_PROBES
.Lprobe\@:
    ldp     x0, x1, [x17, ENTRY_PC]
    eor     x1, x1, \returns_to
    eor     x0, x0, x30
    orr     x0, x0, x1
    cbz     x0, .Lfound\@
    add     x17, x17, ENTRY_BYTES
    sub     x16, x16, 1
    cbnz    x16, .Lprobe\@
    b       \fail
.Lfound\@:
    add     x17, x17, ENTRY_CALLS
.Lagain\@: // A signal handler that comes between makes the store fail.
    ldxr    x0, [x17]
    add     x0, x0, 1
    stxr    w1, x0, [x17]
    cbnz    w1, .Lagain\@
.endm

// x4 lies where the slow path's frame record has x29, which saves a store.
.macro KEEP_FEW with_ip
    stp     x0, x1, [sp, -KEPT_BYTES]!
    .cfi_adjust_cfa_offset KEPT_BYTES
    stp     x2, x3, [sp, 2 * 8]
    stp     x4, x30, [sp, KEPT_RECORD]
    .cfi_rel_offset x30, KEPT_RECORD + 8
.if \with_ip
    stp     x16, x17, [sp, 16 * 8]
.endif
.endm

.macro GIVE_BACK_AND_RETURN with_ip, to_destination=0
    .cfi_remember_state
.if \with_ip
    ldp     x16, x17, [sp, 16 * 8]
.endif
    ldp     x4, x30, [sp, KEPT_RECORD]
    .cfi_restore x30
.if \to_destination
    add     x0, x30, STUB_POOL_BYTES
    ldur    x30, [x0, -4]
.endif
    ldp     x2, x3, [sp, 2 * 8]
    ldp     x0, x1, [sp], KEPT_BYTES
    .cfi_adjust_cfa_offset -KEPT_BYTES
    ret
    .cfi_restore_state
.endm

.macro OTHERS operation
    \operation x6, x7, [sp, 6 * 8]
    \operation x8, x9, [sp, 8 * 8]
    \operation x10, x11, [sp, 10 * 8]
    \operation x12, x13, [sp, 12 * 8]
    \operation x14, x15, [sp, 14 * 8]
    \operation x18, x19, [sp, 18 * 8]
.endm

// Fills the save area but for x16 and x17, and calls the function in x3.
.macro CALL_KEEPING
    ldr     x4, [sp, KEPT_RECORD]
    stp     x4, x5, [sp, 4 * 8]
    OTHERS  stp
    stp     x20, x21, [sp, 20 * 8] // Arguments may have been moved to these.
    stp     x22, x23, [sp, 22 * 8]
    stp     x24, x25, [sp, 24 * 8]
    stp     x26, x27, [sp, 26 * 8]
    mrs     x4, nzcv
    stp     x28, x4, [sp, 28 * 8]
    str     x29, [sp, KEPT_RECORD]
    .cfi_rel_offset x29, KEPT_RECORD
    add     x29, sp, KEPT_RECORD
    blr     x3
    ldr     x29, [sp, KEPT_RECORD]
    .cfi_restore x29
    ldr     x4, [sp, KEPT_FLAGS]
    msr     nzcv, x4
    OTHERS  ldp
    ldp     x4, x5, [sp, 4 * 8]
    str     x4, [sp, KEPT_RECORD]
.endm

// The stub is in x17.
.macro HOOK_AND_RETURN with_ip
    str     x2, [x4, THREAD_TOP]
    str     x17, [x29, 8]
    GIVE_BACK_AND_RETURN \with_ip
.endm

// x29 points to the frame record that holds the function's link.
.macro PG_HOOK name, with_ip, general
FUNCTION \name
    BTI_C
    KEEP_FEW \with_ip
    ldr     x0, session + SESSION_DISABLED // And `counts_arcs`.
    cbnz    x0, .Lcount_\name
1:  LOAD_THREAD x4, x0, .Learly_\name
    ldr     x17, [x29, 8]
    and     x17, x17, ADDRESS_MASK
    FIND_SITE \name, x17, , .Lslow_\name
    ldr     x2, [x4, THREAD_TOP]
    cbz     x2, .Lunknown_\name
    ldp     x1, x30, [x3, SITE_DISTANCE] // And the rule.
    add     x16, x29, w30, sxtw
    CHECK_CALLER .Lelsewhere_\name
.Lplaced_\name:
    ENTER_SCOPE .Lleft_out_\name
    WRITE_FRAME .Lslow_\name
    ldp     x17, x3, [x3, SITE_STUB] // And the function.
    orr     x3, x3, x16, lsl PLACE_SHIFT
    tbnz    x30, RULE_SIGNED_BIT, .Lsign_\name
2:  APPEND_AND TAG_CALL, x16, x30, .Lunknown_\name, HOOK_AND_RETURN \with_ip

    FIND_SITE_FURTHER \name

.Lsign_\name:
    add     x16, x16, 8
    tbnz    x30, RULE_KEY_B_BIT, 3f
    PACIA1716
    b       2b
3:  PACIB1716
    b       2b

.Lleft_out_\name:
    LEAVE_OUT .Lslow_\name
    WRITE_FRAME .Lslow_\name
    str     x2, [x4, THREAD_TOP]
.Lleave_\name:
    GIVE_BACK_AND_RETURN \with_ip

// No hook sees a call that was left out return, so its frame may still be on top. x0 is how far
// that is above the caller's slot.
.Lelsewhere_\name:
    tbz     x0, 63, .Lslow_\name
    ldrb    w0, [x2, FRAME_UNRECORDED]
    tbz     w0, 0, .Lslow_\name
    sub     x2, x2, FRAME_BYTES
    CHECK_CALLER .Lelsewhere_\name
    b       .Lplaced_\name

    ABORT_SIGNATURE
.Lunknown_\name:
    mov     x3, 0
.Lslow_\name:
    mov     x0, x3
    add     x1, sp, KEPT_BYTES
    mov     x2, x29
    adr     x3, \general
4:  CALL_KEEPING
    b       .Lleave_\name

.Learly_\name:
    mov     x0, x30
    mov     x1, 0
    adr     x3, early_call_keep
    b       4b

.Lcount_\name:
    cbnz    w0, .Lleave_\name
    LOAD_THREAD x4, x0, 1b
    ldr     x17, [x4, THREAD_WRITER]
    cbz     x17, 1b
    ldr     x17, [x17, WRITER_ARC_TABLE]
    cbz     x17, 1b
    ldr     x2, [x29, 8]
    and     x2, x2, ADDRESS_MASK
    COUNT_ARC x2, 1b
    GIVE_BACK_AND_RETURN \with_ip
END \name
.endm

PG_HOOK _mcount, 0, hook_mcount
    .hidden arch_hook_fentry
PG_HOOK arch_hook_fentry, 1, hook_fentry

    .globl mcount
    .set mcount, _mcount

// A stub has called this. The slot is right below the stack pointer, and in x3.
    .hidden arch_return_entry
FUNCTION arch_return_entry
    KEEP_FEW 0
    LOAD_THREAD x4, x0
    ldr     x2, [x4, THREAD_TOP]
    cbz     x2, 5f
    add     x3, sp, KEPT_BYTES - 8
1:  ldr     x0, [x2, FRAME_RETURN_SLOT]
    sub     x0, x0, x3
    cbnz    x0, 4f
    ldr     w0, [x2, FRAME_CHAIN] // And the flags.
    cbnz    w0, 3f
2:  sub     x2, x2, FRAME_BYTES
    str     x2, [x4, THREAD_TOP]
    lsl     x3, x3, PLACE_SHIFT
    APPEND_AND TAG_RETURN, x2, x30, 5f, GIVE_BACK_AND_RETURN 0, 1

3:  tbnz    w0, 8 * (FRAME_COUNTED - FRAME_CHAIN), 5f
6:  ldrh    w0, [x2, FRAME_CHAIN] // Tail calls return together.
    cbz     w0, 2b
    sub     x2, x2, FRAME_BYTES
    b       6b

4:  tbz     x0, 63, 5f // Callees that were left out may still be on top.
    ldrb    w0, [x2, FRAME_UNRECORDED]
    sub     x2, x2, FRAME_BYTES
    tbnz    w0, 0, 1b
    b       5f

    ABORT_SIGNATURE
5:  stp     x16, x17, [sp, 16 * 8]
    add     x0, sp, KEPT_BYTES - 8
    adr     x3, frames_return_through_stub
    CALL_KEEPING
    GIVE_BACK_AND_RETURN 1, 1
END arch_return_entry

.macro SET_TOP_AND_RETURN
    str     x2, [x4, THREAD_TOP]
    ret
.endm

// The C code takes (x6, x7, the stack pointer, the frame pointer, x3), and finds the pc on the stack.
.macro CALL_AND_RETURN function
    mov     x0, x6
    mov     x1, x7
    mov     x2, sp
    mov     x4, x3
    mov     x3, x29
    PUSH_RECORD
    bl      \function
    POP_RECORD
    ret
.endm

// These two are ordinary functions of (the function, its return address), which move to x6 and x7.
FUNCTION __cyg_profile_func_enter
    BTI_C
    ldr     w2, session + SESSION_DISABLED
    cbnz    w2, 7f
    LOAD_THREAD x4, x2, 3f
    mov     x6, x0
    mov     x7, x1
    ldr     x2, [x4, THREAD_TOP]
    cbz     x2, 8f
    FIND_SITE enter, x7, x6, 2f
    ldp     x1, x5, [x3, SITE_DISTANCE] // And the rule.
    ldrb    w0, [x3, SITE_SLOT_BASE]
    mov     x16, sp
    cmp     w0, BASE_FP
    csel    x16, x29, x16, eq
    add     x16, x16, w5, sxtw
    CHECK_CALLER 5f
    ENTER_SCOPE 6f
    WRITE_FRAME 2f
    ldr     x3, [x3, SITE_FUNCTION]
    orr     x3, x3, x16, lsl PLACE_SHIFT
    APPEND_AND TAG_CALL, x16, x17, 8f, SET_TOP_AND_RETURN

    FIND_SITE_FURTHER enter

6:  LEAVE_OUT 2f
    WRITE_FRAME 2f
    str     x2, [x4, THREAD_TOP]
7:  ret

4:  sub     x2, x2, FRAME_BYTES
    str     x2, [x4, THREAD_TOP]
    b       8f
    ABORT_SIGNATURE
8:  mov     x3, 0
2:  CALL_AND_RETURN hook_function_enter

3:  mov     x1, x0
    mov     x0, x30
    b       early_call_keep

// It is only counted, under a key that has its caller.
5:  ldr     x1, [x3, SITE_SIDE_DISTANCE]
    CHECK_CALLER 2b
    ENTER_SCOPE 2b
    orr     x0, x0, UNRECORDED_MASK
    WRITE_FRAME 2b
    str     x2, [x4, THREAD_TOP]
    ldp     x0, x1, [x2, FRAME_RETURN_SLOT] // Its callees' keys need the frame unspoilt.
    cmp     x0, x16
    ccmp    x1, x3, 0, eq
    b.ne    4b
    ldr     x5, [x2, FRAME_SITE - FRAME_BYTES]
    ldr     x5, [x5, SITE_FUNCTION]
    lsl     x5, x5, ENTRY_CALLER_SHIFT
    orr     x5, x5, 1 << 63
    eor     x5, x5, x7
    ldr     x17, [x4, THREAD_WRITER]
    ldr     x17, [x17, WRITER_ARC_TABLE]
    cbz     x17, 4b
    COUNT_ARC x5, 4b
    ret
END __cyg_profile_func_enter

// While disabled, it still ends the calls that began before.
FUNCTION __cyg_profile_func_exit
    BTI_C
    LOAD_THREAD x4, x2, 3f
    mov     x6, x0
    mov     x7, x1
    ldr     x2, [x4, THREAD_TOP]
    cbz     x2, 4f
    ldp     x16, x3, [x2, FRAME_RETURN_SLOT] // And the site.
    sub     x0, sp, 8
    sub     x0, x16, x0
    cmp     x0, NEAR_BYTES
    b.hi    4f
    ldr     x0, [x3, SITE_TARGET]
    cmp     x0, x6
    b.ne    4f
    ldrh    w0, [x2, FRAME_UNRECORDED]
    sub     x2, x2, FRAME_BYTES
    tbnz    w0, 0, 1f
    tbnz    w0, 8 * (FRAME_COUNTED - FRAME_UNRECORDED), 2f
    ldr     x3, [x3, SITE_FUNCTION]
    orr     x3, x3, x16, lsl PLACE_SHIFT
    APPEND_AND TAG_EXIT, x16, x17, 2f, SET_TOP_AND_RETURN

1:  SET_TOP_AND_RETURN

4:  ldr     w0, session + SESSION_DISABLED
    cbz     w0, 2f
3:  ret

    ABORT_SIGNATURE
2:  CALL_AND_RETURN hook_function_exit
END __cyg_profile_func_exit

// These take a tag or a whole head, and a body. Each gives whether it has written the raw event.
.macro APPENDER name, how
    .hidden \name
FUNCTION \name
    BTI_C
    mov     x5, x0
    mov     x3, x1
    LOAD_THREAD x4, x0
    ldr     x0, [x4, THREAD_RSEQ_CS]
    APPEND  x5, x16, x17, 1f, \how
    mov     x0, 1
    ret
    ABORT_SIGNATURE
1:  mov     x0, 0
    ret
END \name
.endm

APPENDER arch_append_event, timed
APPENDER arch_append_watchfully, watchful
APPENDER arch_append_timeless, timeless

.Lhash_factor:
    .long SITE_HASH_FACTOR

.macro HIDDEN_ALIAS name, target
    .globl \name
    .hidden \name
    .set \name, \target
.endm

HIDDEN_ALIAS arch_hook_mcount, _mcount
HIDDEN_ALIAS arch_hook_enter, __cyg_profile_func_enter
HIDDEN_ALIAS arch_hook_exit, __cyg_profile_func_exit

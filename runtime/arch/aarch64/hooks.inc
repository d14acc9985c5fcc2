// The steps that the hooks in entry.S and reading.S are made of.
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

// For -finstrument-functions: loads the slot of the hook's caller into x16, and the site's distance
// into x1. Uses x0 and x5.
.macro FIND_SLOT
    ldp     x1, x5, [x3, SITE_DISTANCE] // And the rule.
    ldrb    w0, [x3, SITE_SLOT_BASE]
    mov     x16, sp
    cmp     w0, BASE_FP
    csel    x16, x29, x16, eq
    add     x16, x16, w5, sxtw
.endm

// Likewise: fails unless the top frame is near, and of the function in x6. Loads its slot and site.
.macro CHECK_EXITING fail
    ldp     x16, x3, [x2, FRAME_RETURN_SLOT]
    sub     x0, sp, 8
    sub     x0, x16, x0
    cmp     x0, NEAR_BYTES
    b.hi    \fail
    ldr     x0, [x3, SITE_TARGET]
    cmp     x0, x6
    b.ne    \fail
.endm

// Signs the stub in x17 as the rule in x30 says, and goes to \next.
.macro SIGN_STUB next
    add     x16, x16, 8
    tbnz    x30, RULE_KEY_B_BIT, .Lkey_b\@
    PACIA1716
    b       \next
.Lkey_b\@:
    PACIB1716
    b       \next
.endm

// Each file that uses HASH ends with this.
.macro HASH_FACTOR
.Lhash_factor:
    .long SITE_HASH_FACTOR
.endm

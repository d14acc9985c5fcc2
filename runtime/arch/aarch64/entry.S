// Where instrumented code enters the runtime. x86_64/entry.S has the same steps, and their reasons.
//
// The -pg hooks and the stubs keep every register and the flags. Their fast paths save few
// registers, and have no instruction that sets a flag. Only _mcount spoils x16 and x17, as the PLT
// has done before it.
//
// Throughout, x4 is the thread, x3 the site, x2 the top frame and x16 the slot.
#include "hooks.inc"

// x29 points to the frame record that holds the function's link.
.macro PG_HOOK name, with_ip, general, reading
FUNCTION \name
    BTI_C
    KEEP_FEW \with_ip
    ldr     x0, session + SESSION_READS_PMCS // And the two fields after it.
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
    SIGN_STUB 2b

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
    tbnz    w0, 8 * SESSION_DISABLED, .Lleave_\name
    cbnz    w0, \reading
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

PG_HOOK _mcount, 0, hook_mcount, arch_mcount_reading
    .hidden arch_hook_fentry
PG_HOOK arch_hook_fentry, 1, hook_fentry, arch_fentry_reading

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
    adr     x3, hook_return
    CALL_KEEPING
    GIVE_BACK_AND_RETURN 1, 1
END arch_return_entry

// These two are ordinary functions of (the function, its return address), which move to x6 and x7.
FUNCTION __cyg_profile_func_enter
    BTI_C
    ldr     w2, session + SESSION_READS_PMCS // And `is_disabled`.
    cbnz    w2, arch_enter_reading
    LOAD_THREAD x4, x2, 3f
    mov     x6, x0
    mov     x7, x1
    ldr     x2, [x4, THREAD_TOP]
    cbz     x2, 8f
    FIND_SITE enter, x7, x6, 2f
    FIND_SLOT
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
    ret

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
    ldr     w5, session + SESSION_READS_PMCS
    tbnz    w5, 0, 5f
    LOAD_THREAD x4, x2, 3f
    mov     x6, x0
    mov     x7, x1
    ldr     x2, [x4, THREAD_TOP]
    cbz     x2, 4f
    CHECK_EXITING 4f
    ldrh    w0, [x2, FRAME_UNRECORDED]
    sub     x2, x2, FRAME_BYTES
    tbnz    w0, 0, 1f
    tbnz    w0, 8 * (FRAME_COUNTED - FRAME_UNRECORDED), 2f
    ldr     x3, [x3, SITE_FUNCTION]
    orr     x3, x3, x16, lsl PLACE_SHIFT
    APPEND_AND TAG_EXIT, x16, x17, 2f, SET_TOP_AND_RETURN

1:  SET_TOP_AND_RETURN

4:  cbz     w5, 2f
3:  ret
5:  b       arch_exit_reading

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

HASH_FACTOR

.macro HIDDEN_ALIAS name, target
    .globl \name
    .hidden \name
    .set \name, \target
.endm

HIDDEN_ALIAS arch_hook_mcount, _mcount
HIDDEN_ALIAS arch_hook_enter, __cyg_profile_func_enter
HIDDEN_ALIAS arch_hook_exit, __cyg_profile_func_exit

#include "hooks/callers.h"

#include "base/memory.h"
#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/frames.h"
#include "hooks/links.h"
#include "hooks/stubs.h"
#include "session/connection.h"

enum { FEW_CALLERS = 8, MOST_CALLERS = 1 << 16, LARGEST_FRAME_BYTES = 1 << 26 };

struct caller {
    uintptr_t slot;
    const uintptr_t *fp; // Of its own caller, or NULL.
    uintptr_t pc;
    uintptr_t returns_to;
};

static struct function function_at(uintptr_t address)
{
    struct function function = modules_function_if(address, false);
    if (function.id)
        return function;
    UNCOUNTED;
    uint64_t start = connection_ticks();
    function = modules_function(address);
    emit_pause(start);
    return function;
}

// A stub of this recording means that the call is known, but one of an earlier recording does not.
static uintptr_t past_earlier_stub(uintptr_t address, uintptr_t slot)
{
    if (!attachment.is_attached || !stub_contains(address))
        return address;
    for (const struct frame *frame = this_thread.top; frame->slot != UINTPTR_MAX; frame--)
        if (frame->slot == slot)
            return address;
    return *stub_destination(address);
}

// Its slot is 0 if there is none to open.
static struct caller caller_of(struct caller callee)
{
    const struct caller none = {0};
    uintptr_t pc = past_earlier_stub(callee.returns_to, callee.slot);
    struct function function = stub_contains(pc) ? (struct function){0} : function_at(pc - 1);
    struct slot_rule rule = modules_slot_rule(pc - 1);
    bool is_by_fp = rule.base == SLOT_FROM_FP && callee.fp && rule.saves_fp;
    if (!function.id || function.action & ACTION_ENTRY_ONLY ||
        (rule.base != SLOT_FROM_SP && !is_by_fp))
        return none;
    uintptr_t slot = (is_by_fp ? (uintptr_t)callee.fp : callee.slot + sizeof pc) + rule.offset;
    if (slot - callee.slot - 1 > LARGEST_FRAME_BYTES ||
        stub_contains(past_earlier_stub(link_read(slot, rule), slot)) ||
        frames_have(slot, function.id))
        return none;
    return (struct caller){.slot = slot,
                           .fp = rule.saves_fp ? (const uintptr_t *)link_of(slot, rule)[-1] : NULL,
                           .pc = pc,
                           .returns_to = link_read(slot, rule)};
}

// False if its calls are not traced at all.
static bool open_caller(struct caller caller, uintptr_t parent)
{
    struct function function = modules_function(caller.pc - 1);
    if (function.row && function.row->function.is_unpatched)
        return false;
    struct site_key key = {.pc = caller.pc,
                           .returns_to = caller.returns_to,
                           .target = function.has_exit_hook ? caller.pc - 1 - function.offset : 0};
    const struct site *site = site_get(&key, function.has_exit_hook ? HOOK_ENTER : HOOK_NONE);
    if (site && site->function)
        frames_reopen(site, caller.slot, parent);
    return true;
}

void callers_recover(uintptr_t slot, uintptr_t returns_to, const uintptr_t *fp)
{
    struct caller next =
        caller_of((struct caller){.slot = slot, .fp = fp, .returns_to = returns_to});
    if (!next.slot)
        return;
    UNCOUNTED;
    struct caller few[FEW_CALLERS];
    struct caller *callers = few;
    size_t count = 0;
    for (; next.slot && count < MOST_CALLERS; next = caller_of(next)) {
        if (count == FEW_CALLERS) {
            callers = memory_map(MOST_CALLERS * sizeof *callers);
            if (!callers)
                return;
            copy_bytes(callers, few, sizeof few);
        }
        callers[count++] = next;
    }
    for (uintptr_t parent = 0; count--;)
        if (open_caller(callers[count], parent))
            parent = callers[count].slot;
    if (callers != few)
        SYS(munmap, callers, MOST_CALLERS * sizeof *callers);
}

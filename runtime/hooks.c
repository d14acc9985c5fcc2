// Each hook first tries the common case without a call: a known site, reached straight from the top
// frame, with room in the ring. Everything else goes the general way, through frames.c.
#include "hooks.h"

#include "emit.h"
#include "frames.h"
#include "link.h"
#include "sites.h"
#include "stubs.h"

HOT uintptr_t apply(struct slot_rule rule, const uintptr_t *sp, const uintptr_t *fp)
{
    return (uintptr_t)(rule.base == SLOT_FROM_FP ? fp : sp) + rule.offset;
}

static uintptr_t find_slot(const struct site *site, const uintptr_t *sp, const uintptr_t *fp)
{
    if (site->slot.base == SLOT_THROUGH_FP)
        return *(const uintptr_t *)((uintptr_t)fp + site->slot.offset) - sizeof *fp;
    return apply(site->slot, sp, fp); // With no rule, the stack pointer stands in for the slot.
}

// The caller's slot. Without a rule it is just above the callee's, where no frame can be.
HOT uintptr_t find_parent(const struct site *site, uintptr_t slot, const uintptr_t *callers_fp)
{
    return apply(site->parent, (const uintptr_t *)slot + 1, callers_fp);
}

static const struct site *prepare(const struct site_key *key, enum hook hook)
{
    const struct site *site = thread_attach() ? site_get(key, hook) : NULL;
    if (site && site->function)
        return site;
    if (hook != HOOK_EXIT && !link_closed)
        link_count_loss(site ? RUNTIME_LOST_NO_MODULE : RUNTIME_LOST_NO_MEMORY, 1);
    return NULL;
}

APART static void enter_general(uintptr_t pc, uintptr_t returns_to, uintptr_t target,
                                const uintptr_t *sp, const uintptr_t *fp, enum hook hook)
{
    const struct site *site = prepare(&(struct site_key){pc, returns_to, target}, hook);
    if (!site)
        return;
    uintptr_t slot = find_slot(site, sp, fp);
    bool fp_is_saved = hook != HOOK_FENTRY && site->parent.base == SLOT_FROM_FP;
    uintptr_t parent = find_parent(site, slot, fp_is_saved ? (const uintptr_t *)*fp : fp);
    frames_enter(site, slot, site->parent.base != SLOT_UNKNOWN && parent > slot ? parent : 0);
}

HOT bool enter_fast(const struct site *site, uintptr_t slot, const uintptr_t *callers_fp)
{
    struct frame *top = this_thread.top;
    if (!top || top->slot != find_parent(site, slot, callers_fp) ||
        top->slot - slot > SLOT_NEAR_BYTES || top[1].site == FRAMES_END)
        return false;
    if (!emit_fast(CELL_CALL, cell_place(slot, site->function)))
        return false;
    if (site->stub)
        *(uintptr_t *)slot = site->stub;
    frames_push(top, (struct frame){.slot = slot, .site = site});
    return true;
}

void hook_mcount(uintptr_t pc, uintptr_t *sp, uintptr_t *fp)
{
    const struct site *site = site_find((struct site_key){pc, fp[1], 0});
    if (!LIKELY(site && site->plain && enter_fast(site, (uintptr_t)&fp[1], (uintptr_t *)fp[0])))
        enter_general(pc, fp[1], 0, sp, fp, HOOK_MCOUNT);
}

void hook_fentry(uintptr_t pc, uintptr_t *sp, uintptr_t *fp)
{
    const struct site *site = site_find((struct site_key){pc, *sp, 0});
    if (LIKELY(site && site->plain && enter_fast(site, (uintptr_t)sp, fp)))
        return;
    sp += arch_words_pushed_before_fentry(pc);
    enter_general(pc, *sp, 0, sp, fp, HOOK_FENTRY);
}

void hook_return(uintptr_t slot)
{
    struct frame *top = this_thread.top;
    if (LIKELY(top && top->slot == slot && emit_fast(CELL_RETURN, cell_place(slot, 0))))
        this_thread.top = top - 1 - top->chain;
    else
        frames_return(slot);
}

void hook_function_enter(uintptr_t target, uintptr_t returns_to, uintptr_t *sp, uintptr_t *fp)
{
    const struct site *site = site_find((struct site_key){sp[-1], returns_to, target});
    if (LIKELY(site && site->plain)) {
        const uintptr_t *callers_fp = site->slot.base == SLOT_FROM_FP ? (uintptr_t *)*fp : NULL;
        if (LIKELY(enter_fast(site, apply(site->slot, sp, fp), callers_fp)))
            return;
    }
    enter_general(sp[-1], returns_to, target, sp, fp, HOOK_ENTER);
}

APART static void exit_general(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                               const uintptr_t *fp)
{
    if (sp[-1] == returns_to) { // The function's frame is gone, and it has jumped to the hook.
        const struct site *site = prepare(&(struct site_key){target + 1, 0, target}, HOOK_EXIT);
        if (site)
            frames_exit(site, (uintptr_t)&sp[-1]);
        return;
    }
    const struct site *site = prepare(&(struct site_key){sp[-1], 0, target}, HOOK_EXIT);
    if (site)
        frames_exit(site, find_slot(site, sp, fp));
}

void hook_function_exit(uintptr_t target, uintptr_t returns_to, uintptr_t *sp, uintptr_t *fp)
{
    struct frame *top = this_thread.top;
    if (LIKELY(
            top && top->slot - (uintptr_t)&sp[-1] <= SLOT_NEAR_BYTES &&
            top->site->key.target == target &&
            (top->unrecorded || emit_fast(CELL_EXIT, cell_place(top->slot, top->site->function)))))
        this_thread.top = top - 1;
    else
        exit_general(target, returns_to, sp, fp);
}

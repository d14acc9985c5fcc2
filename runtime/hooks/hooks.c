#include "hooks/hooks.h"

#include <sys/gmon.h>

#include "hooks/callers.h"
#include "hooks/costs.h"
#include "hooks/early.h"
#include "hooks/frames.h"
#include "hooks/links.h"
#include "hooks/thread.h"
#include "patch/libcalls.h"
#include "session/connection.h"

static uintptr_t apply(struct slot_rule rule, const uintptr_t *sp, const uintptr_t *fp)
{
    if (rule.base == SLOT_THROUGH_FP)
        return *(const uintptr_t *)((uintptr_t)fp + rule.offset) - sizeof *fp;
    // With no rule, the stack pointer stands in for the slot.
    return (uintptr_t)(rule.base == SLOT_FROM_FP ? fp : sp) + rule.offset;
}

static const struct site *prepare(struct site_key key, enum hook hook)
{
    if (this_thread.is_in_own_calls)
        return NULL;
    early_calls_emit();
    const struct site *site = thread_attach() ? site_get(&key, hook) : NULL;
    if (site && site->function)
        return site;
    if (hook != HOOK_EXIT && !(site && site->is_unhooked))
        connection_count_loss(site ? RUNTIME_LOST_NO_MODULE : RUNTIME_LOST_NO_MEMORY, 1);
    return NULL;
}

static void enter(const struct site *site, const uintptr_t *sp, const uintptr_t *fp,
                  const uintptr_t *saved)
{
    if (!site)
        return;
    uintptr_t slot = apply(site->slot, sp, fp);
    if (frames_enter_as_before(site, slot))
        return;
    const uintptr_t *callers_fp = fp;
    if (site->parent.base == SLOT_FROM_FP && site->slot.saves_fp)
        callers_fp = (const uintptr_t *)link_of(slot, site->slot)[-1];
    else if (site->parent.base == SLOT_FROM_FP && site->hook != HOOK_FENTRY)
        callers_fp = (const uintptr_t *)*fp;
    uintptr_t parent = apply(site->parent, (const uintptr_t *)slot + 1, callers_fp);
    if (session.needs_resync) {
        settings.filtered = false; // The frames cannot be trusted with that.
        if (site->parent.base != SLOT_UNKNOWN && !frames_have(parent, site->caller))
            callers_recover(slot, site->key.returns_to,
                            site->parent.base == SLOT_FROM_FP ? callers_fp : NULL);
    }
    frames_enter(site, slot, site->parent.base != SLOT_UNKNOWN && parent > slot ? parent : 0,
                 saved);
}

static bool is_ready(const struct site *found)
{
    return found && found->function && this_thread.writer->ring;
}

void hook_mcount(const struct site *found, const uintptr_t *sp, const uintptr_t *fp)
{
    WHOLE_HOOK(AT_MCOUNT);
    if (!is_ready(found))
        found = prepare(
            (struct site_key){.pc = sp[-1], .returns_to = cpu_unsigned_address(fp[1]), .target = 0},
            HOOK_MCOUNT);
    enter(found, sp, fp, sp - 1);
}

// A -pg program's start-up code passes _mcleanup to atexit(), which is no call of the program's.
static bool is_gprof_start_up(uintptr_t pc, const uintptr_t *saved)
{
    return arch_saved_register(saved, 0) == (uintptr_t)_mcleanup && libcalls_function(pc).id;
}

void hook_fentry(const struct site *found, const uintptr_t *sp, const uintptr_t *fp)
{
    WHOLE_HOOK(AT_FENTRY);
    uintptr_t pc = sp[-1];
    if (!found && is_gprof_start_up(pc, sp - 1))
        return;
    size_t pushed = arch_words_pushed_before_fentry(pc);
    if (!is_ready(found) || found->key.returns_to != sp[pushed])
        found = prepare((struct site_key){.pc = pc, .returns_to = sp[pushed], .target = 0},
                        HOOK_FENTRY);
    enter(found, sp + pushed, fp, sp - 1);
}

void hook_function_enter(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                         const uintptr_t *fp, const struct site *found)
{
    WHOLE_HOOK(AT_ENTER);
    if (!is_ready(found))
        found = prepare((struct site_key){.pc = sp[-1], .returns_to = returns_to, .target = target},
                        HOOK_ENTER);
    enter(found, sp, fp, NULL);
}

void hook_function_exit(uintptr_t target, uintptr_t returns_to, const uintptr_t *sp,
                        const uintptr_t *fp)
{
    WHOLE_HOOK(AT_EXIT);
    // While disabled, it only ends a call that began before.
    const struct frame *top = this_thread.top;
    if (session.is_disabled && (!top || top->slot - (uintptr_t)&sp[-1] > SLOT_NEAR_BYTES ||
                                top->site->key.target != target))
        return;
    // The function may have dropped its frame and jumped to the hook.
    bool jumped = sp[-1] == returns_to;
    const struct site *site = prepare(
        (struct site_key){.pc = jumped ? target + 1 : sp[-1], .returns_to = 0, .target = target},
        HOOK_EXIT);
    if (site)
        frames_exit(site, jumped ? (uintptr_t)&sp[-1] : apply(site->slot, sp, fp));
}

void hook_return(uintptr_t slot)
{
    WHOLE_HOOK(AT_RETURN);
    frames_return_through_stub(slot);
}

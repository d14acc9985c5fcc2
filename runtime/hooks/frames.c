// Placing a call. Frames are in order of falling slots, so those whose slots are below a new call's
// cannot be live, and are dropped. The site's rule gives the caller's slot, the `parent`:
//
//   parent is the top frame's slot    the usual case, which entry.S takes itself
//   the same slot as the top frame    a tail call or an inlined one: RAW_NEST
//   parent is a lower frame's slot    a jump or an exception left those above: RAW_PARENT first
//   parent is no frame's slot         a callback through untraced code, or another stack
//
// Nearly every call from one site is placed as the last was, so the site remembers that: learn().
//
// A signal handler may run between any two stores here, and push frames of its own.
#include "hooks/frames.h"

#include "counters/counters.h"
#include "hooks/arc_counts.h"
#include "hooks/emit.h"
#include "hooks/links.h"
#include "hooks/stubs.h"
#include "hooks/values.h"
#include "session/connection.h"

// The scope of a frame whose callers are not known for sure.
#define SCOPE_UNSURE (SCOPE_EXCLUDED - 1)

// The recorder decides on these: a match of -F may be one of --where, whose test only it can make.
#define ACTIONS_TOLD (ACTION_GOAL | ACTION_INCLUDE)

enum {
    CHECKED_FRAMES = 32,
    // Memory this close above a live stack address is safe to read, if it ever was a stack.
    READABLE_BYTES = 4096,
};

// Where a new call belongs.
struct placement {
    struct frame *below;
    enum raw_kind kind;
    bool direct;    // `below` made the call.
    bool sure;      // `below` is its nearest traced caller.
    bool abandoned; // Recorded frames were dropped to get there.
};

static struct frame *grow(struct frame *top)
{
    UNCOUNTED;
    uint64_t start = connection_ticks();
    top = frames_grow(top);
    emit_pause(start);
    return top;
}

// Puts a frame above `below`, which must have room.
static void push(struct frame *below, struct frame value)
{
    struct frame *frame = below + 1;
    do { // A signal handler that runs in between takes the same place.
        ONCE(frame->slot) = value.slot;
        ONCE(frame->site) = value.site;
        ONCE(frame->details) = value.details;
        if (!CPU_RETURNS_ADDRESS)
            ONCE(*frame->result) = *value.result;
        ONCE(this_thread.top) = frame;
    } while (ONCE(frame->slot) != value.slot);
}

static bool on_signal_stack(uintptr_t slot)
{
    return slot - this_thread.signal_stack < this_thread.signal_stack_size;
}

static void drop(struct placement *place)
{
    place->abandoned |= !place->below->unrecorded;
    place->below--;
}

// Drops the frames that cannot be live if one with `slot` is.
static void drop_deeper(struct placement *place, uintptr_t slot)
{
    while (on_signal_stack(place->below->slot) && !on_signal_stack(slot))
        drop(place);
    if (on_signal_stack(slot) && !on_signal_stack(place->below->slot))
        return;
    uintptr_t last = slot;
    while (place->below->slot < slot) {
        last = place->below->slot;
        drop(place);
    }
    if (slot - last > SLOT_FAR_BYTES && place->below->slot != slot)
        this_thread.strayed = true;
}

// For -finstrument-functions: frames that already have this slot either hold the new call inline,
// or were left by a jump. Drops those that were left, and returns whether the call is inlined.
static bool settle_inlined(struct placement *place, const struct site *site, uintptr_t slot)
{
    bool is_whole = site->plain == site->container;
    if (place->below->slot != slot)
        return !is_whole || stub_contains(site->key.returns_to);
    const struct site *holder = place->below->site;
    if (!stub_contains(site->key.returns_to) &&
        (holder->key.returns_to != site->key.returns_to ||
         (is_whole && holder->container != site->container)))
        return false;
    for (struct frame *frame = place->below; frame->slot == slot; frame--) {
        if (frame->site->key.pc != site->key.pc || frame->site->plain != site->plain)
            continue;
        if (frame[-1].slot != slot)
            return false;
        while (place->below >= frame) // The same inlined call again: the last one never ended.
            drop(place);
        emit(RAW_DEAD, raw_place(slot, site->function));
        break;
    }
    return true;
}

static bool is_overwritten(const struct frame *frame, uintptr_t position)
{
    return !frame->unrecorded && frame->site->slot.base != SLOT_UNKNOWN &&
           link_is_gone(frame->site, frame->slot, position);
}

// After a longjmp or an exception, a call that comes through untraced code can lie deeper than the
// frames that were left. The link of the outermost of them is almost always gone by then.
static void drop_overwritten(struct placement *place, uintptr_t position)
{
    struct frame *dead = NULL;
    struct frame *frame = place->below;
    uintptr_t inner = position;
    for (int i = 0; i < CHECKED_FRAMES && frame->slot - position < READABLE_BYTES; i++) {
        inner = frame->slot == position ? inner : position;
        if (is_overwritten(frame, inner))
            dead = frame;
        else if (frame->callback && !frame->unrecorded)
            break; // Those below were checked when it was entered.
        position = frame->slot;
        frame--;
    }
    if (dead && !this_thread.shared) {
        emit(RAW_DEAD, raw_place(dead->slot, 0));
        while (place->below >= dead || place->below->slot == dead->slot)
            drop(place);
    }
}

static struct placement place_call(const struct site *site, uintptr_t slot, uintptr_t parent)
{
    struct placement place = {.below = this_thread.top, .kind = RAW_CALL};
    drop_deeper(&place, slot);
    if (on_signal_stack(slot) && !on_signal_stack(place.below->slot)) {
        place.kind = RAW_SIGNAL;
        return place;
    }
    if (site->hook == HOOK_ENTER ? settle_inlined(&place, site, slot)
                                 : stub_contains(site->key.returns_to)) {
        place.kind = RAW_NEST;
        place.direct = place.sure = place.below->slot == slot;
        if (place.direct)
            return place;
    }
    while (place.below->slot == slot)
        drop(&place);
    if (parent)
        drop_deeper(&place, parent);
    place.direct = place.sure = place.below->slot == parent;
    if (place.direct)
        return place;

    uintptr_t position = parent ? parent : slot;
    drop_overwritten(&place, position);
    place.sure = frame_is_bottom(place.below) ? !parent && !this_thread.strayed
                                              : place.below->slot - position <= SLOT_FAR_BYTES;
    return place;
}

// Sets the frame's scope. Returns false if the call is sure to be left out and to change nothing
// for its callees, so that the recorder need not hear of it.
static bool must_record(const struct placement *place, struct frame *frame)
{
    frame->scope = SCOPE_UNLIMITED;
    if (!settings.filtered)
        return true;
    uint32_t outer = place->sure && !this_thread.shared ? place->below->scope : SCOPE_UNSURE;
    frame->scope = outer;
    if (outer == SCOPE_UNSURE)
        return place->abandoned ||
               (frame->site->action & ~(ACTION_VALUES | ACTION_ENTRY_ONLY)) != ACTION_HIDE;
    bool shown = scope_enter(&settings.rules, frame->site->action, &frame->scope);
    return shown || frame->scope != outer || place->abandoned ||
           (frame->site->action & ACTIONS_TOLD);
}

static bool has_recorded(const struct frame *frame, uintptr_t slot)
{
    while (frame->slot == slot && frame->unrecorded)
        frame--;
    return frame->slot == slot;
}

// Returns whether the recorder has the call as open.
static bool record(const struct placement *place, const struct frame *frame, uintptr_t parent,
                   const uintptr_t *saved)
{
    const struct site *site = frame->site;
    bool obvious = place->direct && !place->abandoned && parent - frame->slot <= SLOT_NEAR_BYTES;
    bool joins = place->kind == RAW_NEST && place->below->slot == frame->slot;
    // In a shared ring, the other task's call might come next and take the parent for its own.
    if (parent && !obvious && !joins && place->kind == RAW_CALL && !this_thread.shared)
        emit(RAW_PARENT, raw_place(parent, site->caller));
    if (site->fetch_list && saved)
        values_emit(frame, false, saved);
    // If all that it shares its slot with are left out, the recorder might take dead frames for
    // them.
    bool is_first = joins && !has_recorded(place->below, frame->slot);
    if (!emit(is_first ? RAW_CALL : place->kind, raw_place(frame->slot, site->function))) {
        connection_count_loss(RUNTIME_LOST_NO_MEMORY, 1);
        return false;
    }
    if (site->action & ACTION_ENTRY_ONLY) {
        emit(RAW_UNTIMED, raw_place(frame->slot, site->function));
        return false;
    }
    if (site->stub)
        link_hook(frame->slot, site);
    else if (site->hook <= HOOK_FENTRY && !stub_contains(site->key.returns_to))
        connection_count_loss(RUNTIME_LOST_RETURN, 1);
    return true;
}

// Counts a call that is not to be timed. False if the recorder must hear of it all the same.
static bool count_only(const struct placement *place, struct frame *frame)
{
    const struct site *site = frame->site;
    if (!(site->action & ACTION_COUNT_ARC) || place->abandoned)
        return false;
    frame->scope = SCOPE_UNLIMITED;
    bool knows_caller =
        (place->sure || place->kind == RAW_SIGNAL) && !frame_is_bottom(place->below);
    arc_counts_add(site, knows_caller ? place->below->site->plain : 0, place->kind != RAW_NEST);
    return true;
}

// Nothing will say when such a -pg call returns, so it gets no frame.
static void count_frameless(const struct site *site, uintptr_t slot)
{
    const struct frame *top = this_thread.top;
    bool is_tail_call = stub_contains(site->key.returns_to);
    bool is_callback = !is_tail_call && site->parent.base == SLOT_UNKNOWN && top->slot > slot &&
                       !frame_is_bottom(top);
    arc_counts_add(site, (is_tail_call && top->slot == slot) || is_callback ? top->site->plain : 0,
                   !is_tail_call);
}

static void remember(uint64_t *word, uint64_t value)
{
    if (ONCE(*word) != value) // Other threads read its cache line.
        ONCE(*word) = value;
}

static uint64_t bridge_to(const struct frame *frame, uintptr_t slot)
{
    return frame->site->function << 32 | (frame->slot - slot);
}

// Lets the next call from this site skip the placing, if it finds the top frame as this one did.
static void learn(const struct site *known, const struct placement *place, uintptr_t slot)
{
    struct site *site = (struct site *)known;
    uint64_t distance = place->below->slot - slot;
    if (!site->route || place->abandoned || !place->sure || distance > SLOT_NEAR_BYTES)
        return;
    if (place->kind == RAW_NEST && site->hook == HOOK_ENTER && site->holder != place->below->site)
        ONCE(site->holder) = place->below->site;
    else if (place->kind == RAW_CALL && place->direct)
        remember(site->route == ROUTE_FAST ? &site->distance : &site->side_distance, distance);
    else if (place->kind == RAW_CALL)
        remember(&site->bridge, bridge_to(place->below, slot));
}

// A coroutine can move between threads, and the recorder then needs true times to put them in
// order.
static void notice_other_stack(const struct frame *below, uintptr_t slot)
{
    uintptr_t above = frame_is_bottom(below) ? this_thread.stack_top : below->slot;
    if ((slot > this_thread.stack_top || above - slot > SLOT_OWN_GAP_BYTES) &&
        !on_signal_stack(slot))
        this_thread.writer->tick_mask = 0;
}

bool frames_enter_as_before(const struct site *site, uintptr_t slot)
{
    struct frame *below = this_thread.top;
    struct frame frame = {.slot = slot, .site = site, .scope = below->scope - 1};
    uint64_t distance = below->slot - slot;
    if (site->route != ROUTE_FAST || distance > SLOT_NEAR_BYTES || (int32_t)below->scope <= 0 ||
        below->unrecorded || below[1].site == FRAMES_END)
        return false;
    if (distance) {
        if (site->bridge != bridge_to(below, slot) || is_overwritten(below, slot))
            return false;
        frame.callback = true;
    } else {
        bool is_nested = site->hook == HOOK_ENTER ? site->holder == below->site
                                                  : stub_contains(site->key.returns_to);
        if (!is_nested || below->chain == SLOT_CHAIN_LIMIT)
            return false;
        frame.chain = below->chain + 1;
        frame.counted = below->counted;
    }
    if (!arch_append_watchfully(RAW_TAG(distance ? RAW_CALL : RAW_NEST),
                                raw_place(slot, site->function)))
        return false;
    if (site->stub)
        link_hook(slot, site);
    push(below, frame);
    return true;
}

// What enter_anyhow() would do for most calls that are left out. False if this is not one.
static bool skip(const struct site *site, uintptr_t slot, uintptr_t parent)
{
    static const struct frame unrecorded = {.unrecorded = true};
    struct frame *below = this_thread.top;
    if (site->hook == HOOK_ENTER && (below->slot == slot || site->plain != site->container))
        return false; // It may be inlined.
    while (below->unrecorded && below->slot < parent)
        below--;
    uint32_t scope = below->scope;
    if (below->slot != parent || scope == SCOPE_UNSURE || below[1].site == FRAMES_END ||
        (site->action & ACTIONS_TOLD) || this_thread.shared ||
        scope_enter(&settings.rules, site->action, &scope) || scope != below->scope)
        return false;
    learn(site, &(struct placement){.below = below, .kind = RAW_CALL, .direct = true, .sure = true},
          slot);
    // One word: reading back separate fields would stall for as long as the rest takes.
    push(below, (struct frame){.slot = slot, .site = site, .details = unrecorded.details | scope});
    return true;
}

__attribute__((noinline)) static void enter_anyhow(const struct site *site, uintptr_t slot,
                                                   uintptr_t parent, const uintptr_t *saved,
                                                   bool is_new)
{
    struct placement place = place_call(site, slot, parent);
    place.kind = is_new ? place.kind : RAW_OPEN;
    learn(site, &place, slot);
    notice_other_stack(place.below, slot);
    struct frame frame = {.slot = slot, .site = site, .callback = !place.direct};
    if (place.below->slot == slot) {
        if (place.below->chain == SLOT_CHAIN_LIMIT)
            place.below--;
        frame.chain = place.below->chain + 1;
        frame.counted = place.below->counted;
    }
    frame.counted |=
        site->action & ACTION_COUNT || (site->fetch_list && site->fetch_list->counts[1]);
    if (site->fetch_list && site->fetch_list->counts[1] && saved)
        values_keep(&frame, saved);
    frame.unrecorded = count_only(&place, &frame) || !must_record(&place, &frame) ||
                       !record(&place, &frame, parent, saved);

    if (site->hook == HOOK_NONE) // It may return unseen, so each of its calls must check.
        frame.scope = 0;

    struct frame *below = place.below[1].site == FRAMES_END ? grow(place.below) : place.below;
    if (below)
        push(below, frame);
}

// Likewise for a call with no traced caller, such as each library call of a program without hooks.
static bool enter_outermost(const struct site *site, uintptr_t slot, uintptr_t parent)
{
    struct frame *below = this_thread.top;
    if (!frame_is_bottom(below) || parent || site->action || !site->stub || on_signal_stack(slot) ||
        !emit(RAW_CALL, raw_place(slot, site->function)))
        return false;
    link_hook(slot, site);
    static const struct frame outermost = {.scope = SCOPE_UNLIMITED, .callback = true};
    push(below, (struct frame){.slot = slot, .site = site, .details = outermost.details});
    return true;
}

void frames_enter(const struct site *site, uintptr_t slot, uintptr_t parent, const uintptr_t *saved)
{
    if (site->action & ACTION_COUNT_ARC && site->hook != HOOK_ENTER)
        count_frameless(site, slot);
    else if (settings.filtered ? !skip(site, slot, parent) : !enter_outermost(site, slot, parent))
        enter_anyhow(site, slot, parent, saved, true);
}

bool frames_have(uintptr_t slot, uint32_t function)
{
    const struct frame *frame = this_thread.top;
    while (frame->slot < slot || (frame->slot == slot && frame->unrecorded))
        frame--;
    const struct site *site = frame->site;
    return frame->slot == slot &&
           (site->hook != HOOK_NONE ||
            (site->plain == function && site->key.returns_to == link_read(slot, site->slot)));
}

void frames_reopen(const struct site *site, uintptr_t slot, uintptr_t parent)
{
    while (this_thread.top->unrecorded && this_thread.top->slot <= slot)
        this_thread.top--;
    enter_anyhow(site, slot, parent, NULL, false);
}

void frames_take_back(uintptr_t *slot)
{
    *slot = *stub_destination(*slot);
    struct frame *top = this_thread.top;
    if (top->slot == (uintptr_t)slot)
        this_thread.top = top - 1;
}

void frames_return(uintptr_t slot)
{
    emit(RAW_RETURN, raw_place(slot, 0));
    struct placement place = {.below = this_thread.top};
    if (!place.below)
        return;
    drop_deeper(&place, slot);
    while (place.below->slot == slot)
        place.below--;
    this_thread.top = place.below;
}

// The recorder takes the last values first, and closes the innermost call first.
void frames_return_through_stub(uintptr_t slot)
{
    struct placement place = {.below = this_thread.top};
    if (place.below && settings.fetch_lists_offset) {
        drop_deeper(&place, slot);
        struct frame *first = place.below + 1;
        while (first[-1].slot == slot)
            first--;
        for (struct frame *frame = first; frame <= place.below; frame++)
            if (!frame->unrecorded && frame->site->fetch_list)
                values_emit(frame, true, (const uintptr_t *)slot);
    }
    frames_return(slot);
}

// The exit hook may be in a split-off part of the function, with a slot of its own, or the slots
// may be guesses. So the function decides, and the slot only bounds the search.
static struct frame *find_exiting(const struct site *site, uintptr_t slot)
{
    struct placement place = {.below = this_thread.top};
    drop_deeper(&place, slot);
    struct frame *frame = place.below;
    for (uintptr_t nearest = frame->slot; frame->slot == nearest; frame--) {
        if (nearest - slot > SLOT_NEAR_BYTES)
            break;
        if (frame->site->key.target == site->key.target)
            return frame;
    }
    frame = place.below + 1;
    bool guessed = frame <= this_thread.top && frame->site->slot.base == SLOT_UNKNOWN;
    if (guessed && frame->site->key.target == site->key.target)
        return frame;
    this_thread.top = place.below;
    return NULL;
}

void frames_exit(const struct site *site, uintptr_t slot)
{
    struct frame *frame = find_exiting(site, slot);
    if (!frame) {
        emit(RAW_EXIT, raw_place(slot, site->function));
        return;
    }
    if (!frame->unrecorded)
        emit(RAW_EXIT, raw_place(frame->slot, frame->site->function));
    else if (frame != this_thread.top)
        emit(RAW_PARENT, raw_place(frame->slot + sizeof slot, 0)); // Recorded ones may be above.
    this_thread.top = frame - 1;
}

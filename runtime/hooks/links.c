#include "hooks/links.h"

#include "hooks/stubs.h"

struct frame_record {
    const struct frame_record *next;
    uintptr_t returns_to;
};

static bool leads_back(const struct site *site, uintptr_t word)
{
    uintptr_t address = cpu_unsigned_address(word);
    return address == site->key.returns_to || (site->stub && address - site->stub < STUB_BYTES);
}

// A chain that is broken shows nothing.
static bool is_missing_from_chain(const struct site *site, uintptr_t slot, uintptr_t position)
{
    const struct frame_record *record = __builtin_frame_address(0);
    for (; (uintptr_t)record < slot; record = record->next) {
        if ((uintptr_t)record > position && leads_back(site, record->returns_to))
            return false;
        if (record->next <= record || (uintptr_t)record->next % sizeof slot)
            return false;
    }
    return (uintptr_t)record - slot < SLOT_OWN_GAP_BYTES;
}

static bool is_missing_from_stack(const struct site *site, uintptr_t slot, uintptr_t position)
{
    for (const uintptr_t *word = (const uintptr_t *)slot; (uintptr_t)word > position; word--)
        if (leads_back(site, *word))
            return false;
    return true;
}

// With a link register, the link is not to be trusted: a tail call moves the return address, and
// the next call may leave a stale one in place. But frames save it in a chain of frame records,
// as does the kernel when a signal finds it in the register.
bool link_is_gone(const struct site *site, uintptr_t slot, uintptr_t position)
{
    if (CPU_HAS_LINK_REGISTER)
        return site->omits_record ? is_missing_from_stack(site, slot, position)
                                  : is_missing_from_chain(site, slot, position);
    uintptr_t held = *(const uintptr_t *)slot;
    return !stub_contains(held) && (site->stub || held != site->key.returns_to);
}

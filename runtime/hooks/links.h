// Reading and replacing the return address of a frame. See struct slot_rule.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"

static inline uintptr_t *link_of(uintptr_t slot, struct slot_rule rule)
{
    return (uintptr_t *)slot - (CPU_HAS_LINK_REGISTER ? rule.link_words : 0);
}

static inline uintptr_t link_read(uintptr_t slot, struct slot_rule rule)
{
    return cpu_unsigned_address(*link_of(slot, rule));
}

// Makes the frame of a hook's caller return through the site's stub.
static inline void link_hook(uintptr_t slot, const struct site *site)
{
    *link_of(slot, site->slot) = arch_sign(site->stub, slot + sizeof slot, site->slot);
}

// Whether the stack shows that a call from `site` has been left. All from the running code up to
// `slot` must be readable, and `position` is an address in between that the frame lies above.
bool link_is_gone(const struct site *site, uintptr_t slot, uintptr_t position);

// A site is one way into a function: a call to a hook, together with the address that the function
// will return to. One lookup of that pair gives a hook all that it needs.
#pragma once

#include "base/runtime.h"
#include "session/modules.h"

// HOOK_NONE is for a -pg call that is found on the stack. Its return address must be left alone: an
// exception may be on its way to that frame.
enum hook { HOOK_MCOUNT, HOOK_FENTRY, HOOK_ENTER, HOOK_EXIT, HOOK_NONE };

struct site_key {
    uintptr_t pc;         // Where the hook returns to.
    uintptr_t returns_to; // Where the function returns to; 0 for HOOK_EXIT.
    uintptr_t target;     // The function's address as the hook gave it; 0 for -pg.
};

// How much of the slow path a site may skip.
enum route { ROUTE_SLOW, ROUTE_FAST, ROUTE_SIDE };

enum { SITE_NO_DISTANCE = 1 };

struct site {
    struct site_key key;
    struct site *next;
    uintptr_t stub;    // Replaces the return address, or 0.
    uint64_t function; // As raw events have it, perhaps for this call site. 0 if it has no name.
    // The slow path learns how far below its caller's slot a call from here lies. While the top
    // frame is that far away, it is taken for the caller. Each is SITE_NO_DISTANCE until then.
    uint64_t distance;     // For the fast path.
    struct slot_rule slot; // Finds the function's slot.
    uint64_t
        side_distance;  // For the same after writing `registers` or, for HOOK_ENTER, to count only.
    uint64_t registers; // The arguments to write: see arch_register_code().
    uint64_t bridge;    // Through untraced code: the top frame's function, above the distance.
    const struct site *holder; // For an inlined call: the top frame's site.
    struct slot_rule parent;   // Finds its caller's slot.
    uint8_t route;             // An enum route.
    bool is_unhooked;          // Then `function` is 0, and its calls are no loss.
    uint8_t action;
    uint8_t hook;
    bool omits_record;
    uint32_t plain;              // The same function, from anywhere.
    uint32_t container;          // The function whose code holds the hook. Differs after inlining.
    uint32_t caller;             // The function that holds the return address.
    uint32_t return_offset;      // In that.
    const struct table_row *row; // Or NULL.
    const struct fetch_list *fetch_list; // Or NULL.
    uintptr_t start;                     // Of `container`.
};

enum { SITE_BUCKET_BITS = 15 };

extern struct site *_Atomic site_buckets[1 << SITE_BUCKET_BITS] INTERNAL
    __attribute__((aligned(LEAST_PAGE_BYTES)));

// Finds the site or makes it. NULL if there is no memory. The thread must be attached.
const struct site *site_get(const struct site_key *key, enum hook hook);

// Makes the sites in a range of unloaded code unfindable.
void sites_forget(uintptr_t start, size_t size) INTERNAL;

// Takes over the actions that the recorder has changed, if there are any.
void sites_revise(void);

// NULL if the place is 0, or its list fetches nothing.
const struct fetch_list *sites_fetch_list_at(uint32_t place);

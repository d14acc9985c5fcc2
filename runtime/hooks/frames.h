// The thread's open calls, as far as the runtime can tell.
//
// This stack is only advice: the program's returns never depend on it, and the recorder keeps the
// true one from the slots in the raw events. It serves to notice that a call does not come from the
// top frame, to spare filtered calls the clock, and to tell a forked child its callers. When in
// doubt, the runtime records the call and leaves the decision to the recorder.
#pragma once

#include "base/runtime.h"
#include "hooks/sites.h"
#include "hooks/thread.h"

struct frame {
    uintptr_t slot;
    const struct site *site;
    union {
        struct {
            uint32_t scope; // For its callees.
            uint16_t chain; // How many frames below it have the same slot.
            uint8_t unrecorded : 1;
            uint8_t callback : 1; // Its caller is not the frame below.
            bool counted;         // Its return must read the counters, or its result.
        };
        uint64_t details;
    };
};

// In the `site` of the unused frame that ends each array.
#define FRAMES_END ((const struct site *)FRAME_END_MARK)

// An empty stack: a bottom frame whose slot is above every address. NULL if there is no memory.
struct frame *frames_new(void);

struct frame *frames_bottom(struct frame *top);

// Records a call. `parent` is the caller's slot, or 0 if that is not known. `saved` has the
// registers, for a site with a fetch list.
void frames_enter(const struct site *site, uintptr_t slot, uintptr_t parent,
                  const uintptr_t *saved);

// Whether a call that the recorder knows has this slot, which must be a live frame's of `function`.
bool frames_have(uintptr_t slot, uint32_t function);

// Records a call that began earlier.
void frames_reopen(const struct site *site, uintptr_t slot, uintptr_t parent);

// Undoes an entry point's push and its replacing of the return address, as it could not record
// them.
void frames_take_back(uintptr_t *slot);

// Records that every call with this slot has returned.
void frames_return(uintptr_t slot);

// The same with their results, for the entry point that has saved the registers below the slot.
void frames_return_through_stub(uintptr_t slot);

// Records that one call, made known by -finstrument-functions, has returned.
void frames_exit(const struct site *site, uintptr_t slot);

// Takes now the page faults that pushing frames would take later.
void frames_touch(void);

// Tells the recorder which calls a forked child was born in.
void frames_emit_inherited(void);

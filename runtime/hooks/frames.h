// The thread's open calls, as far as the runtime can tell.
//
// This stack is only advice: the program's returns never depend on it, and the recorder keeps the
// true one from the slots in the raw events. It serves to notice that a call does not come from the
// top frame, to spare filtered calls the clock, and to tell a forked child its callers. When in
// doubt, the runtime records the call and leaves the decision to the recorder.
#pragma once

#include "base/runtime.h"
#include "hooks/frame_array.h"
#include "hooks/sites.h"

// Records a call. `parent` is the caller's slot, or 0 if that is not known. `saved` has the
// registers, for a site with a fetch list.
void frames_enter(const struct site *site, uintptr_t slot, uintptr_t parent,
                  const uintptr_t *saved);

// The same for a tail call, an inlined call or one through untraced code, if it is placed as the
// last from its site was, and is shown. False if it is not so, and then nothing is done.
bool frames_enter_as_before(const struct site *site, uintptr_t slot);

// Whether a call that the recorder knows has this slot, which must be a live frame's of `function`.
bool frames_have(uintptr_t slot, uint32_t function);

// Records a call that began earlier.
void frames_reopen(const struct site *site, uintptr_t slot, uintptr_t parent);

// For an entry point that pushes first: undoes that and its stub, as it could not record the call.
void frames_take_back(uintptr_t *slot);

// Records that every call with this slot has returned.
void frames_return(uintptr_t slot);

// The same with their results, for the entry point that has saved the registers below the slot.
void frames_return_through_stub(uintptr_t slot);

// Records that one call, made known by -finstrument-functions, has returned.
void frames_exit(const struct site *site, uintptr_t slot);

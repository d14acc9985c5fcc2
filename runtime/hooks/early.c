#include "hooks/early.h"

#include "counters/counters.h"
#include "hooks/arc_counts.h"
#include "hooks/emit.h"
#include "patch/patches.h"
#include "session/connection.h"
#include "session/modules.h"

enum { EARLY_CALL_LIMIT = 256 };

// No other thread exists yet when these are written.
static uintptr_t addresses[EARLY_CALL_LIMIT];
static _Atomic size_t count;

void early_call_keep(uintptr_t pc, uintptr_t target)
{
    size_t index = count++;
    if (index < EARLY_CALL_LIMIT)
        addresses[index] = target ? target : pc - 1;
}

void early_calls_emit(void)
{
    if (!count || !thread_attach())
        return;
    UNCOUNTED;
    uint64_t start = connection_ticks();
    size_t total = atomic_exchange(&count, 0);
    size_t emitted = 0;
    uintptr_t slot = (uintptr_t)__builtin_frame_address(0);
    for (size_t i = 0; i < total && i < EARLY_CALL_LIMIT; i++) {
        struct function function = modules_function(patches_origin(addresses[i]));
        if (function.action & ACTION_COUNT_ARC) {
            arc_counts_add(&(struct site){.key.pc = addresses[i], .plain = function.id}, 0, false);
            emitted++;
        } else if (function.id && emit(RAW_CALL, raw_place(slot, function.id))) {
            emitted += emit(RAW_RETURN, raw_place(slot, 0));
        }
    }
    connection_count_loss(RUNTIME_LOST_EARLY, total - emitted);
    emit_pause(start);
}

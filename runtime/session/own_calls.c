#include "session/own_calls.h"

#include <dlfcn.h>

#include "session/connection.h"

// The thread looks new to the fast path, and the slow path refuses to attach it. Signals wait, as a
// handler's calls are the program's.
struct own_calls own_calls_begin(void)
{
    if (this_thread.is_in_own_calls || (!settings.patches && settings.libcalls != LIBCALLS_ALL))
        return (struct own_calls){0};
    struct own_calls calls = {.is_outermost = true, .signal_mask = signals_block()};
    calls.top = this_thread.top;
    calls.writer = this_thread.writer;
    this_thread.top = NULL;
    this_thread.writer = NULL;
    this_thread.is_in_own_calls = true;
    return calls;
}

void own_calls_end(const struct own_calls *calls)
{
    if (!calls->is_outermost)
        return;
    this_thread.is_in_own_calls = false;
    this_thread.writer = calls->writer;
    this_thread.top = calls->top;
    signals_restore(calls->signal_mask);
}

void own_iterate_modules(int (*take)(struct dl_phdr_info *, size_t, void *), void *context)
{
    LASTING static __typeof__(dl_iterate_phdr) *_Atomic found;
    OWN_CALLS;
    if (!found)
        found = libc_dlvsym(RTLD_NEXT, "dl_iterate_phdr", ARCH_LIBC_BASE_VERSION);
    __typeof__(dl_iterate_phdr) *iterate = found;
    iterate(take, context);
}

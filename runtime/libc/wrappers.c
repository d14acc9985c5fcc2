// libc functions whose result the runtime must see or correct.
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "base/memory.h"
#include "counters/counters.h"
#include "hooks/arc_counts.h"
#include "hooks/sites.h"
#include "hooks/stubs.h"
#include "libc/companions.h"
#include "libc/real.h"
#include "session/connection.h"
#include "session/own_calls.h"

// Each stub shows as a frame of its own, and so does this function.
EXPORT int backtrace(void **addresses, int size)
{
    enum { ON_STACK = 130 };
    void *nearby[ON_STACK];
    if (size <= 0)
        return 0;
    size_t room = size < INT32_MAX / 4 ? 2 * (size_t)size + 2 : INT32_MAX / 2;
    void **all = room > ON_STACK ? memory_map(room * sizeof *all) : NULL;
    void **found = all ? all : nearby;
    int found_count = REAL(backtrace)(found, all || room < ON_STACK ? (int)room : ON_STACK);

    int count = 0;
    for (int i = 1; i < found_count && count < size; i++)
        if (!stub_contains((uintptr_t)found[i]))
            addresses[count++] = found[i];
    if (all)
        SYS(munmap, all, room * sizeof *all);
    return count;
}

EXPORT uintptr_t ftrace_c_return_address(uintptr_t address)
{
    return stub_contains(address) ? *stub_destination(address) : address;
}

static bool is_unloaded(uintptr_t address)
{
    struct dl_find_object object;
    OWN_CALLS;
    return _dl_find_object((void *)address, &object) != 0;
}

static bool always(uintptr_t address)
{
    (void)address;
    return true;
}

// Another library may come to lie at the same addresses.
EXPORT int dlclose(void *handle)
{
    unsigned long long loads = modules_load_count();
    session.unloading_count++; // Pairs with begin_switching() in the recorder.
    if (session.is_switching)
        connection_ask_unjoined(
            (struct request){.kind = REQUEST_TICKET}); // Any answer comes after it.
    int result = REAL(dlclose)(handle);
    session.unloading_count--;
    UNCOUNTED;
    modules_sweep(is_unloaded, sites_forget);
    if (modules_load_count() != loads) // Another thread may have filled the gap already.
        modules_sweep(always, sites_forget);
    arc_counts_forget_addresses();
    return result;
}

// A handler may call this, so it cannot look the real function up.
EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    long result = PROGRAMS_SYS(sigaltstack, stack, old);
    if (result == 0 && stack) {
        this_thread.signal_stack = (uintptr_t)stack->ss_sp;
        this_thread.signal_stack_size = stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size;
    }
    return (int)libc_result(result);
}

static long lock_all(long flags)
{
    return PROGRAMS_SYS(mlockall, flags);
}

// The unused part of the stub pool must not count against the program's limit, or be made resident.
EXPORT int mlockall(int flags)
{
    if (!(flags & MCL_CURRENT))
        return (int)libc_result(lock_all(flags));
    long result = stubs_run_without_spare(lock_all, flags & ~MCL_FUTURE);
    if (result == 0 && (flags & MCL_FUTURE))
        result = lock_all(flags & ~MCL_CURRENT);
    return (int)libc_result(result);
}

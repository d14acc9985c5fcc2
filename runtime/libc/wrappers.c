// libc functions whose result the runtime must see or correct.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/memory.h"
#include "counters/counters.h"
#include "hooks/arc_counts.h"
#include "hooks/emit.h"
#include "hooks/sites.h"
#include "hooks/stubs.h"
#include "libc/real.h"
#include "session/connection.h"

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

static bool is_unloaded(uintptr_t address)
{
    struct dl_find_object object;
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
    int result = REAL(dlclose)(handle);
    UNCOUNTED;
    modules_sweep(is_unloaded, sites_forget);
    if (modules_load_count() != loads) // Another thread may have filled the gap already.
        modules_sweep(always, sites_forget);
    arc_counts_forget_addresses();
    return result;
}

static int set_errno(long result)
{
    if (result >= 0)
        return (int)result;
    errno = (int)-result;
    return -1;
}

// A handler may call this, so it cannot look the real function up.
EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    long result = SYS(sigaltstack, stack, old);
    if (result == 0 && stack) {
        this_thread.signal_stack = (uintptr_t)stack->ss_sp;
        this_thread.signal_stack_size = stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size;
    }
    return set_errno(result);
}

static long lock_all(long flags)
{
    return SYS(mlockall, flags);
}

// The unused part of the stub pool must not count against the program's limit, or be made resident.
EXPORT int mlockall(int flags)
{
    if (!(flags & MCL_CURRENT))
        return set_errno(lock_all(flags));
    long result = stubs_run_without_spare(lock_all, flags & ~MCL_FUTURE);
    if (result == 0 && (flags & MCL_FUTURE))
        result = lock_all(flags & ~MCL_CURRENT);
    return set_errno(result);
}

static void tell_name(uint32_t tid, const char *name)
{
    UNCOUNTED;
    struct request request = {REQUEST_RENAME, .rename = {.tid = tid}};
    for (size_t i = 0; i < THREAD_NAME_BYTES - 1 && name[i]; i++)
        request.rename.name[i] = name[i];
    if (connection_process())
        connection_ask(request);
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    // The kernel's id for a thread's CPU clock holds the thread's id, inverted, above three bits.
    clockid_t clock = 0;
    bool known = pthread_getcpuclockid(thread, &clock) == 0;
    int error = REAL(pthread_setname_np)(thread, name);
    if (!error && known)
        tell_name(~(clock >> 3), name);
    return error;
}

EXPORT int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    long second = va_arg(list, long);
    long third = va_arg(list, long);
    long fourth = va_arg(list, long);
    long fifth = va_arg(list, long);
    va_end(list);
    int result = REAL(prctl)(option, second, third, fourth, fifth);
    if (result == 0 && option == PR_TASK_PERF_EVENTS_DISABLE) {
        emit_counter_values();
        counters_lose(ECANCELED);
        emit_counter_values();
    }
    if (result == 0 && option == PR_SET_NAME)
        tell_name(SYS(gettid), (const char *)second);
    return result;
}

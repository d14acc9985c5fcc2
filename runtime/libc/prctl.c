// What a program changes about itself: its threads' names, its counters, its clock and its sandbox.
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/stubs.h"
#include "hooks/thread.h"
#include "libc/real.h"
#include "session/connection.h"
#include "session/parts.h"

static void tell_name(uint32_t tid, const char *name)
{
    UNCOUNTED;
    struct request request = {REQUEST_RENAME, .rename = {.tid = tid}};
    for (size_t i = 0; i < THREAD_NAME_BYTES - 1 && name[i]; i++)
        request.rename.name[i] = name[i];
    if (!tid || !connection_process())
        return;
    uint64_t start = connection_ticks();
    connection_ask(request);
    if (this_thread.writer && this_thread.writer->ring)
        emit_pause(start);
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    uint32_t tid = thread_id_of(thread);
    int error = REAL(pthread_setname_np)(thread, name);
    if (!error)
        tell_name(tid, name);
    return error;
}

static bool forbids_memory(const char *entry)
{
    enum { SIZE = LEAST_PAGE_BYTES };
    static const struct {
        long number;
        long arguments[6];
    } needs[] = {
        {SYS_mmap, {0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
        {SYS_mremap, {SIZE, 0, SIZE, MREMAP_MAYMOVE}},
        {SYS_mremap, {SIZE, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED}},
        {SYS_mprotect, {SIZE, SIZE, PROT_READ | PROT_EXEC}},
        {SYS_munmap, {SIZE, SIZE}},
    };
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        if (sandbox_judge(entry, needs[i].number, needs[i].arguments))
            return true;
    return false;
}

// Gets now what the filters in `entry` would deny later.
static void prepare_for(const char *entry)
{
    thread_identify();
    if (connection_reach() && forbids_memory(entry)) {
        memory_reserve();
        parts_reserve();
        stubs_reserve();
    }
}

struct sandbox_change {
    const char *before;
    const char *after;
};

// The runtime must obey a filter from before the kernel does, as that may be for every thread.
static struct sandbox_change expect_filter(const struct sock_fprog *filter)
{
    struct sandbox_change change = {.before = sandbox_entry};
    if (!filter || !filter->filter || !filter->len || filter->len > BPF_MAXINSNS)
        return change; // It fails. libseccomp does that to learn what the kernel has.
    UNCOUNTED;
    uint64_t start = connection_ticks();
    do {
        char *entry = memory_map_kept(sandbox_entry_size(change.before, filter));
        if (entry) {
            sandbox_extend(entry, change.before, filter);
            prepare_for(entry);
        } else {
            threads_stop(STOP_NO_MEMORY);
        }
        change.after = entry ? entry : SANDBOX_FORBIDS_ALL;
    } while (!atomic_compare_exchange_strong(&sandbox_entry, &change.before, change.after));
    if (connection_process())
        emit_pause(start);
    return change;
}

// Strict mode forbids the CPU's clock too.
static struct sandbox_change expect_strict_mode(void)
{
    threads_stop(STOP_STRICT_MODE);
    return (struct sandbox_change){.before = atomic_exchange(&sandbox_entry, SANDBOX_FORBIDS_ALL),
                                   .after = sandbox_entry};
}

static struct sandbox_change before_prctl(const long *words)
{
    if ((int)words[0] == PR_SET_TSC && words[1] == PR_TSC_SIGSEGV) {
        if (connection_reach() && settings.use_cpu_ticks)
            threads_stop(STOP_NO_CLOCK);
        connection_avoid_vdso();
    }
    if ((int)words[0] == PR_SET_DUMPABLE && !words[1] && connection_process())
        connection_ask(
            (struct request){REQUEST_HOOKS, .number = HOOKS_ALL_OF_ASKER}); // Later it may not.
    if ((int)words[0] != PR_SET_SECCOMP)
        return (struct sandbox_change){0};
    return words[1] == SECCOMP_MODE_STRICT
               ? expect_strict_mode()
               : expect_filter(words[1] == SECCOMP_MODE_FILTER ? (const void *)words[2] : NULL);
}

static struct sandbox_change before_seccomp(const long *words)
{
    unsigned operation = words[0];
    if (operation == SECCOMP_SET_MODE_STRICT && !(unsigned)words[1] && !words[2])
        return expect_strict_mode();
    return expect_filter(operation == SECCOMP_SET_MODE_FILTER ? (const void *)words[2] : NULL);
}

static void take_back(struct sandbox_change change)
{
    if (change.after)
        atomic_compare_exchange_strong(&sandbox_entry, &change.after, change.before);
}

static void after_prctl(const long *words)
{
    if ((int)words[0] == PR_TASK_PERF_EVENTS_DISABLE) {
        emit_counter_values();
        counters_lose(ECANCELED);
        emit_counter_values();
    }
    if ((int)words[0] == PR_SET_NAME && connection_process()) {
        thread_identify();
        tell_name(this_thread.tid, (const char *)words[1]);
    }
}

EXPORT int prctl(int option, ...)
{
    long words[5] = {option};
    va_list list;
    va_start(list, option);
    for (size_t i = 1; i < sizeof words / sizeof *words; i++)
        words[i] = va_arg(list, long);
    va_end(list);

    struct sandbox_change change = before_prctl(words);
    int result = REAL(prctl)(option, words[1], words[2], words[3], words[4]);
    if (result < 0)
        take_back(change);
    else
        after_prctl(words);
    return result;
}

typedef long any_call(long number, long a, long b, long c, long d, long e, long f);

REAL_LISTED static struct real real_syscall = {"syscall", NULL};

// An allocator or an ifunc resolver may come here before anything can be looked up.
__attribute__((noinline)) static long call_kernel(long number, long a, long b, long c, long d,
                                                  long e, long f)
{
    any_call *real = real_syscall.function;
    return real ? real(number, a, b, c, d, e, f)
                : libc_result(arch_syscall(number, a, b, c, d, e, f));
}

__attribute__((noinline)) static long call_watched(long number, long a, long b, long c, long d,
                                                   long e, long f)
{
    const long words[] = {a, b, c};
    struct sandbox_change change =
        number == SYS_prctl ? before_prctl(words) : before_seccomp(words);
    long result = call_kernel(number, a, b, c, d, e, f);
    if (result < 0)
        take_back(change);
    else if (number == SYS_prctl)
        after_prctl(words);
    return result;
}

// Only the builds for --waits have it.
__attribute__((weak)) long follow_futex(long a, long b, long c, long d, long e, long f);

// libc has no other function for seccomp(). All other calls must be jumps that leave the stack as
// it is, for clone.
EXPORT any_call any_syscall __asm__("syscall");
long any_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_seccomp || number == SYS_prctl)
        return call_watched(number, a, b, c, d, e, f);
    if (number == SYS_futex && follow_futex)
        return follow_futex(a, b, c, d, e, f);
    return call_kernel(number, a, b, c, d, e, f);
}

#include "waits/reports.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "counters/counters.h"
#include "hooks/emit.h"
#include "libc/real.h"
#include "session/own_calls.h"
#include "waits/descriptors.h"
#include "waits/unwind.h"

enum { MET_BITS = 14, WAITER_BITS = 10, PID_SHIFT = 42 };

// Both go by a hash of an object's address, and only spare work: to err is to report more.
static uint64_t met[1 << MET_BITS]; // The recorder has had its name, from this process.
static _Atomic uint32_t waiter_counts[1 << WAITER_BITS];

static size_t place_of(uintptr_t address, int bits)
{
    return hash_word(address) >> (64 - bits);
}

static bool is_ready(void)
{
    const struct ring_writer *writer = this_thread.writer;
    return settings.follows_waits && ((writer && writer->ring) || thread_attach());
}

// It leaves the sites and the text as they are, which are large.
static void report_init(struct report *report, enum report_kind kind, enum followed_call call)
{
    for (size_t i = 0; i < REPORT_HEAD_BYTES; i++)
        ((volatile char *)report)[i] = 0;
    report->kind = kind;
    report->call = call;
}

static void emit_words(uint64_t label, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t), label &= ~1ULL) {
        uint64_t word;
        __builtin_memcpy(&word, (const char *)bytes + at, sizeof word);
        emit_value(label, word);
    }
}

static void emit_report(const struct report *report)
{
    emit_words(REPORT_LABEL, report,
               REPORT_HEAD_BYTES + report->site_count * sizeof *report->sites);
    emit_words(REPORT_LABEL & ~1ULL, report->text, report->text_bytes);
    if (report->kind == REPORT_END && settings.use_cpu_ticks) // Its waker's report comes first.
        cpu_await_tick();
    emit(RAW_WAIT, raw_wait(STEP_REPORTED, 0, 0));
}

// By glibc's layouts, which programs have compiled into them.
static bool is_shared(enum role role, const long *arguments)
{
    enum { SHARED_MUTEX = 128, SEMAPHORE_FLAG = 2, BARRIER_FLAG = 3 };
    const void *object = (const void *)arguments[0];
    if (role == ROLE_MUTEX)
        return ((const pthread_mutex_t *)object)->__data.__kind & SHARED_MUTEX;
    if (role_is_lock(role))
        return ((const pthread_rwlock_t *)object)->__data.__shared;
    if (role == ROLE_CONDITION)
        return ((const pthread_cond_t *)object)->__data.__wrefs & 1;
    if (role == ROLE_FUTEX)
        return !(arguments[1] & FUTEX_PRIVATE_FLAG);
    return ((const int *)object)[role == ROLE_SEMAPHORE ? SEMAPHORE_FLAG : BARRIER_FLAG];
}

static bool find_module(uintptr_t address, struct dl_find_object *module)
{
    OWN_CALLS;
    return _dl_find_object((void *)address, module) == 0;
}

static uint64_t met_key(uintptr_t address)
{
    return address ^ (uint64_t)this_thread.pid << PID_SHIFT;
}

static __attribute__((noinline)) void introduce(enum report_kind kind, enum followed_call call,
                                                const long *arguments)
{
    UNCOUNTED;
    struct report report;
    struct dl_find_object module;
    report_init(&report, kind, call);
    report.object = arguments[0];
    report.is_shared = is_shared(call_traits(call).role, arguments);
    if (find_module(report.object, &module)) {
        report.module = site_of_return((uintptr_t)module.dlfo_map_start + 1).id;
        report.number = report.object - module.dlfo_link_map->l_addr;
    }
    unwind_into(&report, true);
    emit_report(&report);
    ONCE(met[place_of(report.object, MET_BITS)]) = met_key(report.object);
}

static void meet(enum followed_call call, const long *arguments)
{
    if (ONCE(met[place_of(arguments[0], MET_BITS)]) != met_key(arguments[0]))
        introduce(REPORT_MET, call, arguments);
}

void report_made(enum followed_call call, const long *arguments)
{
    if (is_ready())
        introduce(REPORT_MADE, call, arguments);
}

static void describe_object(struct report *report, enum role role, const long *arguments)
{
    if (role_has_address(role)) {
        meet(report->call, arguments);
        report->object = arguments[0];
        waiter_counts[place_of(report->object, WAITER_BITS)]++;
    }
    if (role == ROLE_MUTEX)
        report->number = ((const pthread_mutex_t *)arguments[0])->__data.__owner;
    else if (role == ROLE_CONDITION)
        meet(CALL_pthread_mutex_lock, &arguments[1]), report->number = arguments[1];
    else if (role == ROLE_JOIN)
        report->object = arguments[0] ? thread_id_of(arguments[0]) : 0;
    else if (role >= ROLE_READ && role <= ROLE_POLL)
        descriptor_describe_awaited(report, role, arguments);
}

void report_begin(struct wait *wait)
{
    if (!is_ready())
        return;
    emit_counter_values();
    UNCOUNTED;
    struct report report;
    report_init(&report, REPORT_BEGIN, wait->call);
    if (!unwind_into(&report, false)) {
        connection_count_loss(RUNTIME_LOST_NO_MODULE, 1);
        return;
    }
    describe_object(&report, call_traits(wait->call).role, wait->arguments);
    wait->slot = report.slot;
    emit_report(&report);
}

static long outcome_of(enum followed_call call, long result)
{
    enum gives gives = call_traits(call).gives;
    result = gives == GIVES_BYTES ? result : (int)result;
    if (call == CALL_sync ||
        (call == CALL_pthread_barrier_wait && result == PTHREAD_BARRIER_SERIAL_THREAD))
        return 0;
    if (gives == GIVES_STATUS)
        return result == thrd_success ? 0 : result == thrd_timedout ? -ETIMEDOUT : -EINVAL;
    if (gives == GIVES_CODE)
        return -result;
    if (result >= 0)
        return result;
    OWN_CALLS;
    return errno ? -errno : -EINTR;
}

void report_end(const struct wait *wait, long result)
{
    if (!wait->slot || !is_ready())
        return;
    emit_counter_values();
    UNCOUNTED;
    enum role role = call_traits(wait->call).role;
    const long *arguments = wait->arguments;
    long outcome = outcome_of(wait->call, result);
    struct report report;
    report_init(&report, REPORT_END, wait->call);
    report.slot = wait->slot;
    report.number = outcome;
    if (role_has_address(role))
        waiter_counts[place_of(arguments[0], WAITER_BITS)]--;
    else if (role >= ROLE_EPOLL && role <= ROLE_SELECT && outcome > 0)
        descriptor_describe_ready(&report, role, arguments);
    else if (wait->call == CALL_waitid)
        report.object = !outcome && arguments[2] ? ((const siginfo_t *)arguments[2])->si_pid : 0;
    else if (role == ROLE_CHILD && outcome > 0)
        report.object = outcome;
    emit_report(&report);
}

void report_locked(enum followed_call call, const long *arguments, void *caller)
{
    if (!is_ready())
        return;
    meet(call, arguments);
    emit(RAW_WAIT,
         raw_wait(call_traits(call).role == ROLE_READ_LOCK ? STEP_READ_LOCKED : STEP_LOCKED,
                  arguments[0], site_of_return((uintptr_t)caller).id));
}

static __attribute__((noinline)) bool report_wake_in_full(enum followed_call call,
                                                          uintptr_t address)
{
    UNCOUNTED;
    struct report report;
    report_init(&report, REPORT_WAKE, call);
    report.object = address;
    if (!unwind_into(&report, false))
        return false;
    emit_report(&report);
    return true;
}

// Waiters in other processes are not counted here, so they learn only of the innermost caller.
void report_wake(enum followed_call call, const long *arguments, void *caller)
{
    if (!is_ready())
        return;
    meet(call, arguments);
    enum role role = call_traits(call).role;
    bool may_wake = role == ROLE_FUTEX || waiter_counts[place_of(arguments[0], WAITER_BITS)];
    if (!may_wake || !report_wake_in_full(call, arguments[0]))
        emit(RAW_WAIT, raw_wait(STEP_RELEASED, arguments[0], site_of_return((uintptr_t)caller).id));
}

void report_pair(const int fds[2])
{
    struct report report;
    report_init(&report, REPORT_PAIR, 0);
    if (!is_ready())
        return;
    descriptor_describe_pair(&report, fds);
    emit_report(&report);
}

void report_thread(uintptr_t start)
{
    struct report report;
    report_init(&report, REPORT_THREAD, 0);
    if (!is_ready())
        return;
    report.sites[report.site_count++] = site_of_return(start + 1).id;
    emit_report(&report);
}

// The recorder reads libc and the program now, and not while some thread holds a lock.
__attribute__((constructor)) static void introduce_modules(void)
{
    if (!waits_are_followed() || !is_ready())
        return;
    OWN_CALLS;
    site_of_return((uintptr_t)REAL(read) + 1);
    site_of_return(getauxval(AT_ENTRY) + 1);
    site_of_return((uintptr_t)introduce_modules + 1);
}

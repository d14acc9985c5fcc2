// The libc functions that wait or wake. Only the runtimes for --waits have them.
//
// All take at most six words and give one, so one signature serves for all, and each passes on
// whatever it was given. Nothing is held across the real call, so it may be cancelled or left.
#include <linux/futex.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "libc/real.h"
#include "waits/descriptors.h"
#include "waits/reports.h"

#define WORDS long a, long b, long c, long d, long e, long f
#define INLINE static inline __attribute__((always_inline))

typedef long any_function(WORDS);

// Defines the function of this name, in which `real` is libc's and `arguments` an array.
#define DEFINE(name, result)                                                                       \
    EXPORT any_function follow_##name __asm__(#name);                                              \
    WRAPPER long follow_##name(WORDS)                                                              \
    {                                                                                              \
        any_function *real = ANY_REAL(name);                                                       \
        const long arguments[] = {a, b, c, d, e, f};                                               \
        return waits_are_followed() ? (result) : real(a, b, c, d, e, f);                           \
    }

#define ANY_REAL(name)                                                                             \
    ({                                                                                             \
        REAL_LISTED static struct real real_ = {#name, NULL};                                      \
        void *known_ = real_.function;                                                             \
        (any_function *)(known_ ? known_ : real_function(&real_));                                 \
    })

INLINE long pass_on(any_function *real, const long *words)
{
    return real(words[0], words[1], words[2], words[3], words[4], words[5]);
}

INLINE long follow(enum followed_call call, any_function *real, const long *arguments)
{
    struct wait wait = {call, arguments, 0};
    report_begin(&wait);
    long result = pass_on(real, arguments);
    report_end(&wait, result);
    return result;
}

#define X(name, ...) DEFINE(name, follow(CALL_##name, real, arguments))
PLAIN_CALLS(X)
#undef X

// ---- Locks

// A try would succeed where a bad deadline is an error, and spoils a robust mutex that cannot be
// recovered.
INLINE bool may_try(enum followed_call call, const long *arguments, int deadline_index)
{
    enum { ROBUST_MUTEX = 16, SECOND_NS = 1000000000 };
    const struct timespec *deadline = (const void *)arguments[deadline_index];
    if (call_traits(call).role == ROLE_MUTEX &&
        ((const pthread_mutex_t *)arguments[0])->__data.__kind & ROBUST_MUTEX)
        return false;
    return !deadline_index || (deadline && (unsigned long)deadline->tv_nsec < SECOND_NS &&
                               (deadline_index == 1 || (unsigned)arguments[1] <= CLOCK_MONOTONIC));
}

INLINE long try_lock(enum followed_call call, any_function *real, const long *arguments)
{
    long result = pass_on(real, arguments);
    if (!(int)result || (int)result == EOWNERDEAD)
        report_locked(call, arguments, __builtin_return_address(0));
    return result;
}

#define X(name, role, gives, try, deadline_index)                                                  \
    DEFINE(name, may_try(CALL_##name, arguments, deadline_index) &&                                \
                         !(int)try_lock(CALL_##name, ANY_REAL(try), arguments)                     \
                     ? 0                                                                           \
                     : follow(CALL_##name, real, arguments))
LOCKING_CALLS(X)
#undef X

DEFINE(pthread_mutex_trylock, try_lock(CALL_pthread_mutex_lock, real, arguments))
DEFINE(mtx_trylock, try_lock(CALL_mtx_lock, real, arguments))
DEFINE(pthread_rwlock_tryrdlock, try_lock(CALL_pthread_rwlock_rdlock, real, arguments))
DEFINE(pthread_rwlock_trywrlock, try_lock(CALL_pthread_rwlock_wrlock, real, arguments))

#define X(name, ...)                                                                               \
    DEFINE(name, (report_wake(CALL_##name, arguments, __builtin_return_address(0)),                \
                  pass_on(real, arguments)))
WAKING_CALLS(X)
#undef X

INLINE long initialise(enum followed_call call, any_function *real, const long *arguments)
{
    long result = pass_on(real, arguments);
    if (!(int)result)
        report_made(call, arguments);
    return result;
}

DEFINE(pthread_mutex_init, initialise(CALL_pthread_mutex_lock, real, arguments))
DEFINE(mtx_init, initialise(CALL_pthread_mutex_lock, real, arguments))
DEFINE(pthread_rwlock_init, initialise(CALL_pthread_rwlock_wrlock, real, arguments))
DEFINE(pthread_cond_init, initialise(CALL_pthread_cond_wait, real, arguments))
DEFINE(cnd_init, initialise(CALL_pthread_cond_wait, real, arguments))
DEFINE(sem_init, initialise(CALL_sem_wait, real, arguments))
DEFINE(pthread_barrier_init, initialise(CALL_pthread_barrier_wait, real, arguments))

// A program that asks for the oldest version of these functions must get the newest of all.
DEFINE(pthread_cond_destroy, pass_on(real, arguments))

// ---- Futexes

WRAPPER static long call_futex(WORDS)
{
    return libc_result(PROGRAMS_SYS(futex, a, b, c, d, e, f));
}

any_function follow_futex;
WRAPPER long follow_futex(WORDS)
{
    const long arguments[] = {a, b, c, d, e, f};
    int operation = waits_are_followed() ? (int)b & FUTEX_CMD_MASK : -1;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)
        return follow(CALL_futex_wait, call_futex, arguments);
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
        report_wake(CALL_futex_wake, arguments, __builtin_return_address(0));
    return pass_on(call_futex, arguments);
}

// ---- What tells who is at the other end of a descriptor

INLINE long connect_pair(any_function *real, const long *arguments)
{
    long result = pass_on(real, arguments);
    if (!(int)result)
        report_pair((const int *)arguments[3]);
    return result;
}

INLINE long watch(any_function *real, const long *arguments)
{
    long result = pass_on(real, arguments);
    if (!(int)result && (int)arguments[1] != EPOLL_CTL_DEL)
        descriptor_note_epoll((int)arguments[0],
                              ((const struct epoll_event *)arguments[3])->data.u64,
                              (int)arguments[2]);
    return result;
}

DEFINE(socketpair, connect_pair(real, arguments))
DEFINE(epoll_ctl, watch(real, arguments))

// ---- New threads

typedef void *thread_function(void *);

// They last, as a thread may not start until after a release.
LASTING static struct start {
    thread_function *_Atomic function; // NULL while it is free.
    void *argument;
} starts[256];

// Its last call is a jump, so the thread's stack is as it would have been.
static void *start_thread(void *opaque)
{
    struct start *start = opaque;
    void *argument = start->argument;
    thread_function *function = atomic_exchange(&start->function, NULL);
    report_thread((uintptr_t)function);
    return function(argument);
}

// With no room, the thread is known only from its first followed call on.
INLINE long create(any_function *real, const long *arguments)
{
    for (struct start *start = starts; start < starts + sizeof starts / sizeof *starts; start++) {
        if (start->function ||
            !atomic_compare_exchange_strong(&start->function, &(thread_function *){0},
                                            (thread_function *)arguments[2]))
            continue;
        start->argument = (void *)arguments[3];
        long result = real(arguments[0], arguments[1], (long)start_thread, (long)start, 0, 0);
        if ((int)result)
            start->function = NULL;
        return result;
    }
    return pass_on(real, arguments);
}

DEFINE(pthread_create, create(real, arguments))

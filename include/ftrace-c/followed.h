// For --waits: the library calls that the runtime follows, and what it tells the recorder of them.
//
// The runtime keeps no account of who holds or wakes what. It reports a release before it makes it,
// and an acquisition after, so the recorder can work that out from all threads' reports in time
// order.
#pragma once

#include <ftrace-c/session.h>

enum role {
    ROLE_MUTEX, // The first argument of these is the object.
    ROLE_READ_LOCK,
    ROLE_WRITE_LOCK,
    ROLE_CONDITION, // And the second is its mutex.
    ROLE_SEMAPHORE,
    ROLE_BARRIER,
    ROLE_FUTEX,
    ROLE_READ, // That of these is a descriptor.
    ROLE_WRITE,
    ROLE_SYNC,
    ROLE_ACCEPT,
    ROLE_CONNECT,
    ROLE_EPOLL,
    ROLE_POLL,
    ROLE_SELECT,
    ROLE_FLUSH, // Of files that it does not name.
    ROLE_JOIN,
    ROLE_SLEEP,
    ROLE_CHILD,
};

enum gives {
    GIVES_CODE,   // 0 or an errno.
    GIVES_STATUS, // One of <threads.h>.
    GIVES_INT,    // These two set errno.
    GIVES_BYTES,
};

// X(name, role, what it gives). These are followed with no more ado.
// clang-format off
#define PLAIN_CALLS(X) \
    X(pthread_cond_wait, CONDITION, CODE) X(pthread_cond_timedwait, CONDITION, CODE) \
    X(pthread_cond_clockwait, CONDITION, CODE) \
    X(cnd_wait, CONDITION, STATUS) X(cnd_timedwait, CONDITION, STATUS) \
    X(sem_wait, SEMAPHORE, INT) X(sem_timedwait, SEMAPHORE, INT) X(sem_clockwait, SEMAPHORE, INT) \
    X(pthread_barrier_wait, BARRIER, CODE) \
    X(pthread_join, JOIN, CODE) X(thrd_join, JOIN, STATUS) \
    X(pthread_timedjoin_np, JOIN, CODE) X(pthread_clockjoin_np, JOIN, CODE) \
    X(read, READ, BYTES) X(__read_chk, READ, BYTES) X(readv, READ, BYTES) \
    X(pread, READ, BYTES) X(pread64, READ, BYTES) X(__pread_chk, READ, BYTES) \
    X(__pread64_chk, READ, BYTES) X(preadv, READ, BYTES) X(preadv64, READ, BYTES) \
    X(preadv2, READ, BYTES) X(preadv64v2, READ, BYTES) X(recv, READ, BYTES) \
    X(__recv_chk, READ, BYTES) X(recvfrom, READ, BYTES) X(__recvfrom_chk, READ, BYTES) \
    X(recvmsg, READ, BYTES) X(recvmmsg, READ, INT) X(eventfd_read, READ, INT) \
    X(splice, READ, BYTES) X(copy_file_range, READ, BYTES) \
    X(write, WRITE, BYTES) X(writev, WRITE, BYTES) X(pwrite, WRITE, BYTES) \
    X(pwrite64, WRITE, BYTES) X(pwritev, WRITE, BYTES) X(pwritev64, WRITE, BYTES) \
    X(pwritev2, WRITE, BYTES) X(pwritev64v2, WRITE, BYTES) X(send, WRITE, BYTES) \
    X(sendto, WRITE, BYTES) X(sendmsg, WRITE, BYTES) X(sendmmsg, WRITE, INT) \
    X(sendfile, WRITE, BYTES) X(sendfile64, WRITE, BYTES) X(eventfd_write, WRITE, INT) \
    X(fsync, SYNC, INT) X(fdatasync, SYNC, INT) X(sync_file_range, SYNC, INT) \
    X(syncfs, SYNC, INT) X(flock, SYNC, INT) X(msync, FLUSH, INT) X(sync, FLUSH, INT) \
    X(accept, ACCEPT, INT) X(accept4, ACCEPT, INT) X(connect, CONNECT, INT) \
    X(poll, POLL, INT) X(__poll_chk, POLL, INT) X(ppoll, POLL, INT) X(__ppoll_chk, POLL, INT) \
    X(select, SELECT, INT) X(pselect, SELECT, INT) \
    X(epoll_wait, EPOLL, INT) X(epoll_pwait, EPOLL, INT) X(epoll_pwait2, EPOLL, INT) \
    X(sleep, SLEEP, INT) X(usleep, SLEEP, INT) X(nanosleep, SLEEP, INT) \
    X(clock_nanosleep, SLEEP, CODE) X(thrd_sleep, SLEEP, INT) X(pause, SLEEP, INT) \
    X(sigsuspend, SLEEP, INT) X(sigwait, SLEEP, CODE) X(sigwaitinfo, SLEEP, INT) \
    X(sigtimedwait, SLEEP, INT) \
    X(wait, CHILD, INT) X(waitpid, CHILD, INT) X(wait3, CHILD, INT) X(wait4, CHILD, INT) \
    X(waitid, CHILD, INT)

// These are followed only if the lock is busy. Then come the function that tries it, and the
// argument that has the deadline, or 0.
#define LOCKING_CALLS(X) \
    X(pthread_mutex_lock, MUTEX, CODE, pthread_mutex_trylock, 0) \
    X(pthread_mutex_timedlock, MUTEX, CODE, pthread_mutex_trylock, 1) \
    X(pthread_mutex_clocklock, MUTEX, CODE, pthread_mutex_trylock, 2) \
    X(mtx_lock, MUTEX, STATUS, mtx_trylock, 0) \
    X(mtx_timedlock, MUTEX, STATUS, mtx_trylock, 1) \
    X(pthread_rwlock_rdlock, READ_LOCK, CODE, pthread_rwlock_tryrdlock, 0) \
    X(pthread_rwlock_timedrdlock, READ_LOCK, CODE, pthread_rwlock_tryrdlock, 1) \
    X(pthread_rwlock_clockrdlock, READ_LOCK, CODE, pthread_rwlock_tryrdlock, 2) \
    X(pthread_rwlock_wrlock, WRITE_LOCK, CODE, pthread_rwlock_trywrlock, 0) \
    X(pthread_rwlock_timedwrlock, WRITE_LOCK, CODE, pthread_rwlock_trywrlock, 1) \
    X(pthread_rwlock_clockwrlock, WRITE_LOCK, CODE, pthread_rwlock_trywrlock, 2)

#define WAKING_CALLS(X) \
    X(pthread_mutex_unlock, MUTEX, CODE) X(mtx_unlock, MUTEX, STATUS) \
    X(pthread_rwlock_unlock, WRITE_LOCK, CODE) \
    X(pthread_cond_signal, CONDITION, CODE) X(pthread_cond_broadcast, CONDITION, CODE) \
    X(cnd_signal, CONDITION, STATUS) X(cnd_broadcast, CONDITION, STATUS) \
    X(sem_post, SEMAPHORE, INT)

// Each has code of its own. The first two are made through syscall().
#define OTHER_CALLS(X) \
    X(futex_wait, FUTEX, INT) X(futex_wake, FUTEX, INT) \
    X(fread, READ, BYTES) X(fgets, READ, BYTES) X(getdelim, READ, BYTES) \
    X(fwrite, WRITE, BYTES) X(fflush, WRITE, BYTES)

#define FOLLOWED_CALLS(X) PLAIN_CALLS(X) LOCKING_CALLS(X) WAKING_CALLS(X) OTHER_CALLS(X)

enum followed_call {
#define X(name, ...) CALL_##name,
    FOLLOWED_CALLS(X)
#undef X
    FOLLOWED_CALL_COUNT
};
// clang-format on

struct call_traits {
    uint8_t role;
    uint8_t gives;
};

static inline struct call_traits call_traits(enum followed_call call)
{
#define X(name, role, gives, ...) {ROLE_##role, GIVES_##gives},
    static const struct call_traits all[] = {FOLLOWED_CALLS(X)};
#undef X
    return all[call];
}

static inline const char *call_name(enum followed_call call)
{
#define X(name, ...) #name,
    static const char *const all[] = {FOLLOWED_CALLS(X)};
#undef X
    return all[call];
}

// Of those that wait for a lock.
static inline bool call_has_deadline(enum followed_call call)
{
#define X(name, role, gives, try, deadline_index) [CALL_##name] = (deadline_index),
    static const bool all[FOLLOWED_CALL_COUNT] = {LOCKING_CALLS(X)};
#undef X
    return all[call];
}

static inline bool role_is_lock(enum role role)
{
    return role <= ROLE_WRITE_LOCK;
}

// Whether its object is in the program's memory.
static inline bool role_has_address(enum role role)
{
    return role <= ROLE_FUTEX;
}

// ---- Reports

// A RAW_WAIT is address / 8:38 step:2 site:24, from the high bits down. The site is the call's.
enum wait_step {
    STEP_LOCKED, // With no wait.
    STEP_READ_LOCKED,
    STEP_RELEASED, // Or signalled, where no thread is known to wait.
    STEP_REPORTED, // The words of a struct report have come before it.
};

enum { WAIT_ADDRESS_BITS = 41, WAIT_STEP_BITS = 2 };

static inline uint64_t raw_wait(enum wait_step step, uintptr_t address, uint32_t site)
{
    return (address / 8 << WAIT_STEP_BITS | step) << RAW_FUNCTION_BITS | site;
}

enum report_kind {
    REPORT_BEGIN,  // `number` is a condition's mutex, or the thread that holds a mutex.
    REPORT_END,    // `number` is the result, or minus an errno. A poll tells what is ready.
    REPORT_WAKE,   // A release or a signal.
    REPORT_MADE,   // Of these two, `number` is the object's address in the file of `module`.
    REPORT_MET,    // It may have been met before.
    REPORT_PAIR,   // `object` and `number` are the inodes of two sockets that are connected.
    REPORT_THREAD, // The site is that of its start function.
};

enum { MOST_SITES = 128, REPORT_TEXT_BYTES = 512 };

// Only the `site_count` sites and `text_bytes` bytes are sent, each filled up to a whole word.
struct report {
    uint8_t kind;
    uint8_t call;
    uint8_t site_count;
    uint8_t is_shared : 1;    // The object may be in other processes too.
    uint8_t is_whole : 1;     // The sites reach the thread's outermost frame.
    uint8_t ends_at_hook : 1; // The last site is in the frame of the latest hooked call.
    uint8_t file_type : 4;    // The S_IFMT bits of a descriptor's mode, shifted down.
    uint8_t has_descriptor : 1;
    uint16_t text_bytes; // A path, or a socket's own address and then its peer's.
    uint16_t own_address_bytes;
    uint64_t slot;
    uint64_t object; // An address, an inode, or a thread's or a child's id.
    uint64_t number;
    uint32_t fd;
    uint32_t module;            // A site in it, or 0.
    uint32_t sites[MOST_SITES]; // Innermost first.
    char text[REPORT_TEXT_BYTES];
};

enum { FILE_TYPE_SHIFT = 12, REPORT_HEAD_BYTES = offsetof(struct report, sites) };

#define REPORT_LABEL value_label(0, true, true)

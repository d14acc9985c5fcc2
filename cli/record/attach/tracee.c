#include "record/attach/tracee.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "base/monotonic.h"
#include "record/target/proc.h"

enum event { NO_EVENT, ENDED, STOPPED, AT_SYSTEM_CALL, AT_SIGNAL };

// Each may be started again after EINTR, as it has done nothing then. libc makes none under its own
// lock and then waits.
static bool is_wait(long number)
{
    static const long waits[] = {
        SYS_read,
        SYS_readv,
        SYS_write,
        SYS_writev,
        SYS_recvfrom,
        SYS_recvmsg,
        SYS_recvmmsg,
        SYS_sendto,
        SYS_sendmsg,
        SYS_sendmmsg,
        SYS_sendfile,
        SYS_splice,
        SYS_accept,
        SYS_accept4,
        SYS_connect,
        SYS_ppoll,
        SYS_pselect6,
        SYS_epoll_pwait,
        SYS_epoll_pwait2,
        SYS_nanosleep,
        SYS_clock_nanosleep,
        SYS_restart_syscall,
        SYS_wait4,
        SYS_waitid,
        SYS_rt_sigsuspend,
        SYS_rt_sigtimedwait,
        SYS_semop,
        SYS_semtimedop,
        SYS_msgrcv,
        SYS_mq_timedreceive,
        SYS_io_getevents,
        SYS_io_uring_enter,
        SYS_flock,
#ifdef SYS_poll // Newer CPUs have only their successors.
        SYS_poll,
        SYS_select,
        SYS_epoll_wait,
        SYS_pause,
#endif
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i] == number)
            return true;
    return false;
}

// Conditions, semaphores and joins wait with a set of bits, and locks without.
bool tracee_is_waiting(const struct tracee *tracee)
{
    const struct interruption *it = &tracee->interruption;
    return is_wait(it->number) ||
           (it->number == SYS_futex &&
            (it->second_argument & FUTEX_CMD_MASK & UINT32_MAX) == FUTEX_WAIT_BITSET);
}

void tracees_observe(pid_t pid)
{
    enum { LOOKS = 50, NAP_NS = 200000 };
    AUTO(vec_fini) id_vec unseen = proc_threads(pid);
    for (int look = 0; look < LOOKS && unseen.count; look++) {
        for (size_t i = unseen.count; i--;)
            if (registers_note_call((pid_t)unseen.items[i]))
                unseen.items[i] = unseen.items[--unseen.count];
        if (unseen.count)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
}

int tracee_seize(struct tracee *tracee, pid_t pid, pid_t tid)
{
    *tracee = (struct tracee){.pid = pid, .tid = tid};
    if (ptrace(PTRACE_SEIZE, tid, NULL,
               (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC)) != 0)
        return errno;
    tracee->state = TRACEE_RUNNING;
    registers_note_call(tid);
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return 0;
}

// One that has been killed meanwhile cannot be detached, and its parent is told only once it is
// reaped.
static void detach(struct tracee *tracee)
{
    for (int status = 0; ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL) != 0;)
        if (waitpid(tracee->tid, &status, __WALL | WNOHANG) <= 0 || !WIFSTOPPED(status))
            break;
    tracee->state = TRACEE_GONE;
}

static enum event next_event(struct tracee *tracee, int *signal)
{
    int status = 0;
    pid_t found = waitpid(tracee->tid, &status, __WALL | WNOHANG);
    if (found < 0 && waitpid(tracee->pid, &status, __WALL) > 0) // An exec gives it its leader's id.
        tracee->tid = found = tracee->pid;
    int event = status >> 16;
    *signal = WSTOPSIG(status);
    if (!found)
        return NO_EVENT;
    if (found < 0 || !WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT ||
        event == PTRACE_EVENT_EXEC) {
        detach(tracee);
        return ENDED;
    }
    if (event == PTRACE_EVENT_STOP)
        tracee->is_in_group_stop = *signal != SIGTRAP;
    return event == PTRACE_EVENT_STOP    ? STOPPED
           : *signal == (SIGTRAP | 0x80) ? AT_SYSTEM_CALL
                                         : AT_SIGNAL;
}

// Any stop uses up a request for one, so it is made anew.
static void go_on_to_stop(struct tracee *tracee, int signal)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    ptrace(PTRACE_CONT, tracee->tid, NULL, (long)signal);
    tracee->state = TRACEE_RUNNING;
}

bool tracee_poll(struct tracee *tracee)
{
    int signal = 0;
    enum event event = tracee->state == TRACEE_RUNNING ? next_event(tracee, &signal) : NO_EVENT;
    if (event == AT_SIGNAL || event == AT_SYSTEM_CALL)
        go_on_to_stop(tracee, event == AT_SIGNAL ? signal : 0);
    if (event == STOPPED && registers_read(tracee->tid, &tracee->registers)) {
        tracee->state = TRACEE_STOPPED;
        tracee->interruption = registers_interruption(tracee->tid, &tracee->registers);
        if (tracee->interruption.fails && is_wait(tracee->interruption.number) &&
            !tracee->is_in_group_stop)
            registers_restart(tracee->tid, &tracee->registers);
    }
    return tracee->state != TRACEE_RUNNING;
}

static void idle(struct chore chore, uint64_t start_ns)
{
    enum { EAGER_NS = 200000, NAP_NS = 20000 };
    if (chore.run)
        chore.run(chore.context);
    if (monotonic_ns() - start_ns > EAGER_NS)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

bool tracee_await(struct tracee *tracee, struct chore chore)
{
    for (uint64_t start_ns = monotonic_ns(); !tracee_poll(tracee);)
        idle(chore, start_ns);
    return tracee->state == TRACEE_STOPPED;
}

static enum event step(struct tracee *tracee, int *signal, struct chore chore)
{
    ptrace(PTRACE_SYSCALL, tracee->tid, NULL, (long)*signal);
    enum event event;
    for (uint64_t start_ns = monotonic_ns(); !(event = next_event(tracee, signal));)
        idle(chore, start_ns);
    *signal = event == AT_SIGNAL ? *signal : 0;
    return event;
}

// If a signal has come meanwhile, this takes it into the call that it was in, for the signal to end
// that. It must not be done otherwise, as to detach from it there ends some calls too.
static void reenter(struct tracee *tracee, struct chore chore)
{
    uint64_t mask = 0;
    if (tracee->is_in_group_stop || !tracee_is_waiting(tracee) ||
        !registers_will_reenter(tracee->tid, &tracee->registers) ||
        !proc_has_handler_due(tracee->tid))
        return;
    ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof mask, &mask);
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &(uint64_t){UINT64_MAX});
    for (int signal = 0; step(tracee, &signal, chore) == AT_SIGNAL;) {
    }
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
}

void tracee_nudge(struct tracee *tracee)
{
    enum { MOMENT_NS = 10000 };
    reenter(tracee, (struct chore){0});
    if (tracee->state == TRACEE_GONE || tracee->is_in_group_stop)
        return;
    ptrace(PTRACE_CONT, tracee->tid, NULL, NULL);
    tracee->state = TRACEE_RUNNING;
    nanosleep(&(struct timespec){.tv_nsec = MOMENT_NS}, NULL);
    registers_note_call(tracee->tid);
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
}

bool tracee_run_to(struct tracee *tracee, uint64_t address, struct chore chore, uint64_t *argument)
{
    struct __ptrace_syscall_info call = {0};
    for (int signal = 0;
         call.op != PTRACE_SYSCALL_INFO_ENTRY || call.instruction_pointer != address;) {
        if (step(tracee, &signal, chore) == ENDED)
            return false;
        ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof call, &call);
    }
    *argument = call.entry.args[0];
    go_on_to_stop(tracee, 0);
    return tracee_await(tracee, chore);
}

void tracee_let_go(struct tracee *tracee, struct chore chore)
{
    if (tracee_await(tracee, chore))
        reenter(tracee, chore);
    if (tracee->state != TRACEE_GONE)
        detach(tracee);
}

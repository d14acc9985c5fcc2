#include "record/target/signals.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

// The kernel signals the members of a group newest first, so the witness has its signal by the
// time that the recorder asks.
static int run_witness(void *opaque)
{
    int fd = dup2(*(int *)opaque, 0);
    closefrom(1);
    prctl(PR_SET_NAME, "signal-witness"); // Out of the way of `pkill ftrace-c`.
    for (int number; read(fd, &number, sizeof number) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        bool got = sigtimedwait(&wanted, NULL, &(struct timespec){0}) == number;
        if (write(fd, &got, sizeof got) != sizeof got)
            break;
    }
    return 0;
}

// It sends no SIGCHLD, which keeps it out of the waiting for the program's processes.
static void start_witness(struct signals *signals)
{
    enum { STACK_BYTES = 1 << 16 };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    AUTO_FREE char *stack = zeroed(STACK_BYTES, 1);
    signals->witness = clone(run_witness, stack + STACK_BYTES, 0, &ends[1]);
    close(ends[1]);
    signals->witness_fd = ends[0];
    struct timeval patience = {.tv_sec = 1};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

struct error *signals_init(struct signals *signals)
{
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t all;
    sigfillset(&all);
    for (size_t i = 0; i < COUNT_OF(job_control); i++)
        sigdelset(&all, job_control[i]);
    sigprocmask(SIG_BLOCK, &all, &signals->original_mask);
    // If it were ignored, the program's status would be thrown away.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child_action);

    signals->witness_fd = -1;
    signals->unanswered = 0;
    start_witness(signals);
    signals->fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    return signals->fd < 0 ? error_errno("cannot watch for signals") : NULL;
}

void signals_restore(const struct signals *signals)
{
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

void signals_fini(struct signals *signals)
{
    if (signals->witness > 0) {
        kill(signals->witness, SIGKILL);
        waitpid(signals->witness, NULL, __WCLONE);
    }
    struct signalfd_siginfo late;
    while (read(signals->fd, &late, sizeof late) > 0) { // They were for the program.
    }
    fd_close(&signals->witness_fd);
    fd_close(&signals->fd);
    signals_restore(signals);
}

int signals_next(struct signals *signals, bool *to_group)
{
    struct signalfd_siginfo info;
    do { // The recorder's own writes raise SIGPIPE and SIGXFSZ.
        if (read(signals->fd, &info, sizeof info) != sizeof info)
            return 0;
    } while (info.ssi_signo != SIGCHLD && info.ssi_pid == (uint32_t)getpid());

    int number = (int)info.ssi_signo;
    *to_group = false;
    if (number == SIGCHLD || send(signals->witness_fd, &number, sizeof number, MSG_NOSIGNAL) <= 0)
        return number;
    signals->unanswered++; // An answer that came late must not be taken for this one's.
    while (signals->unanswered && recv(signals->witness_fd, to_group, sizeof *to_group, 0) > 0)
        signals->unanswered--;
    *to_group = *to_group && !signals->unanswered;
    return number;
}

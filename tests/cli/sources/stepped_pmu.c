// A stand-in for x86-64's PMU, for one thread. Usage: stepped_pmu PROGRAM [ARGUMENT]...
//
// From the program's first hardware event on, it single-steps, and answers rdpmc. An instruction
// takes two cycles. The registers are 48 bits wide, and soon wrap.
//
// With -DPRELOADED it is a library, which gives the recorder the same events.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WIDTH_BITS = 48, STEPS_TO_WRAP = 20000 };

// Its register has the number of the generic event.
static int make_event(uint64_t config)
{
    struct perf_event_mmap_page page = {.index = config + 1,
                                        .cap_user_rdpmc = 1,
                                        .pmc_width = WIDTH_BITS,
                                        .offset = 2L * STEPS_TO_WRAP};
    int fd = memfd_create("event", 0);
    return ftruncate(fd, getpagesize()) || pwrite(fd, &page, sizeof page, 0) < 0 ? -1 : fd;
}

#ifdef PRELOADED
long syscall(long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    const struct perf_event_attr *attr = (const void *)words[0];
    if (number == SYS_perf_event_open && attr->type == PERF_TYPE_HARDWARE)
        return make_event(attr->config);
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
#elif defined(__x86_64__)
enum { RDPMC = 0x330f, SYSCALL = 0x050f, OPCODE_BYTES = 2 };

static pid_t child;
static struct user_regs_struct now;

// Ends when the program does.
static void resume(enum __ptrace_request how)
{
    int status = 0;
    ptrace(PTRACE_SETREGS, child, 0, &now);
    ptrace(how, child, 0, 0);
    waitpid(child, &status, 0);
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 99);
    ptrace(PTRACE_GETREGS, child, 0, &now);
}

int main(int argc, char **argv)
{
    int events[] = {make_event(PERF_COUNT_HW_CPU_CYCLES), make_event(PERF_COUNT_HW_INSTRUCTIONS)};
    if (argc > 1 && !(child = fork())) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        _exit(execv(argv[1], argv + 1));
    }
    waitpid(child, NULL, 0);
    ptrace(PTRACE_GETREGS, child, 0, &now);
    while (now.orig_rax != SYS_perf_event_open)
        resume(PTRACE_SYSCALL);
    now.orig_rax = -1; // It is skipped, and then made again.
    resume(PTRACE_SYSCALL);
    now.rip -= OPCODE_BYTES;
    now.rax = SYS_perf_event_open;

    for (uint64_t steps = -STEPS_TO_WRAP;; steps++) {
        // Or the kernel would end a restartable sequence at each step.
        ptrace(PTRACE_POKEDATA, child, now.fs_base + __rseq_offset + offsetof(struct rseq, rseq_cs),
               0);
        uint16_t opcode = ptrace(PTRACE_PEEKTEXT, child, now.rip, 0);
        uint64_t attr = now.rdi;
        if (opcode == RDPMC) {
            uint64_t count = steps * ((uint32_t)now.rcx ? 1 : 2) % (1ULL << WIDTH_BITS);
            now.rax = (uint32_t)count;
            now.rdx = count >> 32;
            now.rip += OPCODE_BYTES;
        } else if (opcode == SYSCALL && now.rax == SYS_perf_event_open &&
                   (uint32_t)ptrace(PTRACE_PEEKDATA, child, attr, 0) == PERF_TYPE_HARDWARE) {
            now.rax = SYS_dup;
            now.rdi = events[ptrace(PTRACE_PEEKDATA, child,
                                    attr + offsetof(struct perf_event_attr, config), 0) %
                             2];
            resume(PTRACE_SINGLESTEP);
            now.rdi = attr;
        } else {
            resume(PTRACE_SINGLESTEP);
        }
    }
}
#endif

// Usage: confine kill|fail|strict|no-clock NUMBER,... [PROGRAM ARGUMENT...]
// Forbids those system calls. Then it runs the program, or makes 10,000 calls itself.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct sock_filter filter[BPF_MAXINSNS] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};

void early(void)
{
}
void late(const char *text)
{
    (void)text;
}

static int forbid(char *numbers, unsigned action)
{
    unsigned short count = 1;
    for (char *at = strtok(numbers, ","); at; at = strtok(NULL, ",")) {
        filter[count++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtol(at, NULL, 10), 0, 1);
        filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
    }
    filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, filter});
}

int main(int argc, char **argv)
{
    early();
    // As libseccomp does, to learn what the kernel has. Both fail.
    syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL);
    int failed = !strcmp(argv[1], "strict")     ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
                 : !strcmp(argv[1], "no-clock") ? prctl(PR_SET_TSC, PR_TSC_SIGSEGV)
                 : !strcmp(argv[1], "kill")     ? forbid(argv[2], SECCOMP_RET_KILL_PROCESS)
                                                : forbid(argv[2], SECCOMP_RET_ERRNO | EPERM);
    if (failed)
        return 2;
    if (argc > 3)
        return !strcmp(argv[3], "system") ? system(argv[4]) != 0 : execvp(argv[3], argv + 3);
    static char text[] = "text"; // Not a constant, which takes no system call to read.
    for (int i = 0; i < 10000; i++)
        late(text);
    syscall(SYS_exit, write(1, "ok\n", 3) != 3);
}

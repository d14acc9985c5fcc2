// A filter kills the process for any system call that it does not make itself. After that it meets
// new functions, fills its ring, starts a thread and forks.
// flags: -pthread
// calls: before=10 leaf=600000 in_thread=1 in_child=1
// edge: in_thread>leaf=200000 in_child>leaf=200000
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

#define ALLOW(name)                                                                                \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                           \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct sock_filter filter[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
    ALLOW(write),
    ALLOW(exit),
    ALLOW(exit_group),
    ALLOW(brk),
    ALLOW(getrandom),
    ALLOW(futex),
    ALLOW(clone),
    ALLOW(clone3),
    ALLOW(wait4),
    ALLOW(rseq),
    ALLOW(set_robust_list),
    ALLOW(rt_sigaction),
    ALLOW(rt_sigprocmask),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};
static char stack[1 << 18];

TRACED void before(void) { WORK(); }
TRACED void leaf(void) { WORK(); }

TRACED void *in_thread(void *unused) {
  REPEAT(200000) leaf();
  WORK();
  return unused;
}

TRACED void in_child(void) {
  REPEAT(200000) leaf();
  WORK();
}

int main(void) {
  REPEAT(10) before();
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program))
    return 1;
  REPEAT(200000) leaf();
  pthread_attr_t attributes;
  pthread_t thread;
  if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
      pthread_create(&thread, &attributes, in_thread, NULL) || pthread_join(thread, NULL))
    return 2;
  if (fork() == 0) {
    in_child();
    _exit(0);
  }
  int status = 1;
  wait(&status);
  _exit(status || write(1, "ok\n", 3) != 3);
}

// Children that libc knows nothing about: a bare system call, and clone() with and without sharing.
// calls: in_child=4 leaf=100000
// edge: in_child>leaf=80000 main>leaf=20000
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static char stack[1 << 17];

TRACED void leaf(void) { WORK(); }

TRACED int in_child(void *unused) {
  REPEAT(20000) leaf();
  return unused != NULL;
}

int main(void) {
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
    _exit(in_child(NULL));
  wait(NULL);
  clone(in_child, stack + sizeof stack, SIGCHLD, NULL);
  wait(NULL);
  clone(in_child, stack + sizeof stack, SIGCHLD | CLONE_VM | CLONE_VFORK, NULL);
  wait(NULL);
  clone(in_child, stack + sizeof stack, SIGCHLD | CLONE_VM, NULL);
  REPEAT(20000) leaf();
  wait(NULL);
}

// The stack overflows, quite possibly inside a hook, and the program recovers.
// calls: handler=20 after=20 descend=10000+
// edge: start>descend=20 start>after=20
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "case.h"

static char spare[1 << 16];
static sigjmp_buf out;

TRACED void handler(int number) { siglongjmp(out, number); }

TRACED void descend(long left) {
  if (left)
    descend(left - 1);
  WORK();
}

TRACED void after(void) { WORK(); }

TRACED void *start(void *unused) {
  sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
  for (volatile int i = 0; i < 20; i++) {
    if (!sigsetjmp(out, 1))
      descend(-1);
    after();
  }
  return unused;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  pthread_t thread;
  pthread_create(&thread, &small, start, NULL);
  return pthread_join(thread, NULL);
}

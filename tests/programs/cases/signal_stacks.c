// Handlers on signal stacks below the thread's, above it and inside it, returning and jumping out.
// calls: handler=300 leaf=600
// edge: provoke>handler=300 handler>leaf=300 run>leaf=300 run>provoke=300
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "case.h"

enum { SIZE = 1 << 17 };
static char low[SIZE];
static sigjmp_buf out;
static volatile int jumps;

TRACED void leaf(void) { WORK(); }

TRACED void handler(int number) {
  leaf();
  if (jumps)
    siglongjmp(out, number);
}

TRACED void provoke(void) {
  raise(SIGUSR1);
  WORK();
}

TRACED void *run(void *stack) {
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIZE}, NULL);
  for (volatile int i = 0; i < 100; i++) {
    jumps = i % 2;
    if (!sigsetjmp(out, 1))
      provoke();
    leaf();
  }
  return NULL;
}

int main(void) {
  char high[SIZE];
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, run, high);
  pthread_join(thread, NULL);
  run(low);
  run(high);
  return 0;
}

// Children die of each signal that can kill, in the middle of a call.
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

TRACED void leaf(void) { WORK(); }

TRACED void doomed(int number) {
  REPEAT(100) leaf();
  signal(number, SIG_DFL);
  kill(getpid(), number);
  _exit(0);
}

int main(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  int count = 0;
  for (int number = 1; number < NSIG; number++) {
    if (number >= SIGSTOP && number <= SIGTTOU)
      continue;
    if (!fork())
      doomed(number);
    int status;
    wait(&status);
    printf("%d: %d\n", number, WTERMSIG(status));
    count++;
  }
  fprintf(stderr, "expect: main>doomed=%d doomed>leaf=%d\n", count, 100 * count);
}

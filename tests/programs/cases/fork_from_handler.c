// A handler forks in the middle of a hook, and both processes return into that hook.
// calls: in_child=40
// edge: main>in_child=40
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static volatile sig_atomic_t forks, is_child;

TRACED void leaf(void) { WORK(); }

TRACED void in_child(void) { WORK(); }

TRACED void handler(int number) {
  (void)number;
  if (forks < 40) {
    forks++;
    is_child = _Fork() == 0;
  }
}

int main(void) {
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
  while (forks < 40 && !is_child) leaf();
  if (is_child) {
    in_child();
    _exit(0);
  }
  int clean = 0;
  for (int status; wait(&status) > 0;) clean += status == 0;
  printf("%d\n", clean);
}

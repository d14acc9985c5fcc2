// A dispatch loop of tail calls, far longer than any stack, must stay bounded.
// only: pg-O2 fentry
// calls: even=2500001 odd=2500000 after=1
// edge: main>after=1
#include <stdio.h>
#include <sys/resource.h>

#include "case.h"

long odd(long left);

TRACED long even(long left) { return left ? odd(left - 1) : 7; }

TRACED long odd(long left) { return left ? even(left - 1) : 9; }

TRACED long after(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt < 10000;
}

int main(void) {
  printf("%ld\n", even(5000000));
  printf("%ld\n", after());
}

// A program that locks its memory and limits its address space, as real-time services do.
// calls: leaf=400000
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "case.h"

TRACED void leaf(void) { WORK(); }

TRACED void *work(void *unused) {
  REPEAT(200000) leaf();
  return unused;
}

int main(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20});
  setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20});
  if (getuid() == 0 && setuid(65534)) // Root is not held to the limit.
    return 1;
  void *block = malloc(24 << 20);
  printf("malloc: %d\n", block != NULL);
  free(block);
  printf("mlockall: %d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
  work(NULL);

  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  pthread_t thread;
  return pthread_create(&thread, &small, work, NULL) || pthread_join(thread, NULL);
}

// Calls after a thread's start function is over, in every round of destructors, and after main.
// calls: destroy=200 leaf=202 at_exit=1 finalise=1
// edge: destroy>leaf=200
#include <pthread.h>
#include <stdlib.h>

#include "case.h"

static pthread_key_t key;

TRACED void leaf(void) { WORK(); }

TRACED void destroy(void *value) {
  leaf();
  pthread_setspecific(key, (char *)value - 1);
}

TRACED void *start(void *unused) {
  pthread_setspecific(key, (void *)4);
  return unused;
}

// Optimised, this is a jump of two bytes, and a patch takes five.
TRACED void at_exit(void) { leaf(); }

TRACED __attribute__((destructor)) void finalise(void) { leaf(); }

int main(void) {
  pthread_key_create(&key, destroy);
  atexit(at_exit);
  REPEAT(50) {
    pthread_t thread;
    pthread_create(&thread, NULL, start, NULL);
    pthread_join(thread, NULL);
  }
}

// The first hook of a process, with all its set-up, runs on a small and half used stack.
// lib: libx.so -DLIB
// flags: ./libx.so -Wl,-z,now
// untraced: main
// calls: leaf=5000
#include <limits.h>
#include <pthread.h>

#include "case.h"

void leaf(void);

#ifdef LIB
TRACED void leaf(void) { WORK(); }
#else
static void *start(void *unused) {
  volatile char used[4096];
  used[0] = 0;
  REPEAT(5000) leaf();
  return used[0] ? NULL : unused;
}

int main(void) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_t thread;
  return pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) ||
         pthread_create(&thread, &small, start, NULL) || pthread_join(thread, NULL);
}
#endif

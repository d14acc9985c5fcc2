// 10,000 short threads, then 1,000 that are alive at once and outgrow their first rings.
// calls: brief=10000 lasting=1000 leaf=1010000
// edge: brief>leaf=10000 lasting>leaf=1000000
#include <pthread.h>

#include "case.h"

enum { LIVE = 1000 };
static pthread_barrier_t everyone;

TRACED void leaf(void) { WORK(); }

TRACED void *brief(void *unused) {
  leaf();
  return unused;
}

TRACED void *lasting(void *unused) {
  REPEAT(1000) leaf();
  pthread_barrier_wait(&everyone);
  return unused;
}

int main(void) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  pthread_t threads[LIVE];
  REPEAT(10000) {
    pthread_create(threads, &small, brief, NULL);
    pthread_join(threads[0], NULL);
  }
  pthread_barrier_init(&everyone, NULL, LIVE);
  REPEAT(LIVE) pthread_create(&threads[repeat_], &small, lasting, NULL);
  REPEAT(LIVE) pthread_join(threads[repeat_], NULL);
}

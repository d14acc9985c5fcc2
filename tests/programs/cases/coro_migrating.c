// Coroutines that are resumed by whichever thread is free.
// calls: body=8 step=4000 leaf=8000 yield=4000
// edge: body>step=4000 step>leaf=8000 step>yield=4000
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

#include "case.h"

enum { COUNT = 8, THREADS = 3 };

static struct coroutine {
  ucontext_t self, resumer;
  pthread_mutex_t running;
  int steps;
  char stack[1 << 16];
} all[COUNT];

TRACED void leaf(void) { WORK(); }

TRACED void yield(struct coroutine *it) {
  swapcontext(&it->self, &it->resumer);
  WORK();
}

TRACED void step(struct coroutine *it) {
  leaf();
  yield(it);
  leaf();
  it->steps++;
}

TRACED void body(int index) {
  REPEAT(500) step(&all[index]);
}

TRACED void *schedule(void *unused) {
  for (int busy = 1; busy;) {
    busy = 0;
    for (struct coroutine *it = all; it < all + COUNT; it++) {
      pthread_mutex_lock(&it->running);
      if (it->steps < 500)
        busy = !swapcontext(&it->resumer, &it->self);
      pthread_mutex_unlock(&it->running);
      sched_yield();
    }
  }
  return unused;
}

int main(void) {
  for (int i = 0; i < COUNT; i++) {
    getcontext(&all[i].self);
    all[i].self.uc_stack = (stack_t){.ss_sp = all[i].stack, .ss_size = sizeof all[i].stack};
    all[i].self.uc_link = &all[i].resumer;
    makecontext(&all[i].self, (void (*)(void))body, 1, i);
  }
  pthread_t threads[THREADS];
  REPEAT(THREADS) pthread_create(&threads[repeat_], NULL, schedule, NULL);
  REPEAT(THREADS) pthread_join(threads[repeat_], NULL);
  printf("%d\n", all[0].steps);
}

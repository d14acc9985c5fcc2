// Cancellation and pthread_exit run the destructors of the frames that they leave.
// calls: released=40 leave=20
// edge: hold>released=20 start>released=20 start>hold=20
#include <cstdio>
#include <pthread.h>
#include <unistd.h>

#include "case.h"

static int count;

extern "C" TRACED void released() { count++; }

struct Guard {
  __attribute__((no_instrument_function, always_inline)) ~Guard() { released(); }
};

extern "C" TRACED void leave(void *cancelled) {
  if (!cancelled)
    pthread_exit(nullptr);
  pthread_cancel(pthread_self());
  pause();
}

extern "C" TRACED void hold(void *cancelled) {
  Guard guard;
  leave(cancelled);
}

extern "C" TRACED void *start(void *cancelled) {
  Guard guard;
  hold(cancelled);
  return nullptr;
}

int main() {
  REPEAT(20) {
    pthread_t thread;
    pthread_create(&thread, nullptr, start, repeat_ % 2 ? &count : nullptr);
    pthread_join(thread, nullptr);
  }
  std::printf("%d\n", count);
}

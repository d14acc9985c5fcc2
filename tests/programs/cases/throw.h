// Exceptions that cross a library, a thread and a destructor. Each case links it with an unwinder.
#include <cstdio>
#include <exception>
#include <pthread.h>

#include "case.h"

extern "C" void in_library(void (*callback)(int), int value);

#ifdef LIB
extern "C" TRACED void in_library(void (*callback)(int), int value) {
  callback(value);
  WORK();
}
#else
extern "C" TRACED void thrower(int value) { throw value; }

extern "C" TRACED void clean_up(long *sum) {
  try {
    in_library(thrower, 1);
  } catch (int value) {
    *sum += value;
  }
}

extern "C" TRACED void guarded(long *sum) {
  struct Guard {
    long *sum;
    __attribute__((no_instrument_function, always_inline)) ~Guard() { clean_up(sum); }
  } guard{sum};
  in_library(thrower, 1000);
  WORK();
}

static std::exception_ptr last;

extern "C" TRACED void *worker(void *sum) {
  REPEAT(50) {
    try {
      guarded(static_cast<long *>(sum));
    } catch (int value) {
      *static_cast<long *>(sum) += value;
      last = std::current_exception();
    }
  }
  return nullptr;
}

int main() {
  long sum = 0;
  pthread_t thread;
  pthread_create(&thread, nullptr, worker, &sum);
  pthread_join(thread, nullptr);
  try {
    std::rethrow_exception(last);
  } catch (int value) {
    std::printf("%ld %d\n", sum, value);
  }
  fputs("expect: thrower=100 worker>guarded=50 guarded>in_library=50 guarded>clean_up=50 "
        "clean_up>in_library=50\n",
        stderr);
}
#endif

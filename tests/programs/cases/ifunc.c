// Resolvers run while the loader is still relocating, in a library and in the program.
// lib: libx.so -DLIB -Wl,-z,now -fno-plt
// flags: ./libx.so -Wl,-z,now -fno-plt
// only: gcc
// calls: choose_far=1+ choose_near=1+ far_one=10 near_one=10
#include <stdio.h>

#include "case.h"

#ifdef LIB
static TRACED int far_one(void) { return 1; }
static TRACED int (*choose_far(void))(void) { return far_one; }
static int chosen(void) __attribute__((ifunc("choose_far")));
int far(void) { return chosen(); }
#else
int far(void);
static TRACED int near_one(void) { return 2; }
static TRACED int (*choose_near(void))(void) { return near_one; }
int near(void) __attribute__((ifunc("choose_near")));

int main(void) {
  int sum = 0;
  REPEAT(10) sum += far() + near();
  printf("%d\n", sum);
}
#endif

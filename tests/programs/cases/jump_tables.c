// Interpreters that dispatch by a switch, by labels' addresses, and by their
// differences. None needs a frame, so each loop begins near its function's start.
// calls: by_switch=10 by_address=10 by_difference=10
// edge: main>by_switch=10 main>by_address=10 main>by_difference=10
#include "case.h"
#include <stdio.h>

TRACED int by_switch(const char *code) {
  for (int value = 0;;) {
    switch (*code++) {
    case 0:
      return value;
    case 1:
      value += 3;
      break;
    case 2:
      value *= 5;
      break;
    case 3:
      break;
    case 4:
      value ^= 9;
      break;
    case 5:
      value -= 7;
      break;
    default:
      return -1;
    }
  }
}

TRACED int by_address(const char *code) {
  static const void *const labels[] = {&&end, &&add, &&multiply, &&next};
  int value = 0;
next:
  goto *labels[*code++ & 3];
add:
  value += 3;
  goto next;
multiply:
  value *= 5;
  goto next;
end:
  return value;
}

TRACED int by_difference(const char *code) {
  static const int distances[] = {0, &&add - &&end, &&multiply - &&end, &&next - &&end};
  int value = 0;
next:
  goto *(&&end + distances[*code++ & 3]);
add:
  value += 3;
  goto next;
multiply:
  value *= 5;
  goto next;
end:
  return value;
}

int main(void) {
  for (int i = 0; i < 10; i++) {
    const char *code = &"\1\3\2\1\1\3\3\2\5\1\2"[i];
    printf("%d %d %d\n", by_switch(code), by_address(code), by_difference(code));
  }
  return 0;
}

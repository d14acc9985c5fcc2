// A library has more initial-exec TLS than the loader keeps spare, as jemalloc has.
// lib: libx.so -DLIB
// flags: ./libx.so
// calls: main=2 stored=2
#include <unistd.h>

#include "case.h"

#ifdef LIB
__attribute__((tls_model("initial-exec"))) __thread char storage[20000] = {1};
TRACED int stored(void) {
  WORK();
  return storage[0];
}
#else
int stored(void);
int main(int argc, char **argv) {
  if (stored() != 1)
    return 1;
  return argc > 1 ? 0 : execl(argv[0], argv[0], "again", NULL);
}
#endif

// After chroot there is no /proc and no library file, yet a library is met for the first time.
// lib: libx.so -DLIB
// flags: ./libx.so
// calls: in_library=200000
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

void in_library(void);

#ifdef LIB
TRACED void in_library(void) { WORK(); }
#else
int main(void) {
  mkdir("jail", 0755);
  if (getuid() != 0)
    unshare(CLONE_NEWUSER); // Gives the right to chroot, where the system allows it.
  printf("%d\n", chroot("jail") == 0 && chdir("/") == 0);
  fflush(stdout);
  pid_t child = fork();
  REPEAT(100000) in_library();
  return child && wait(NULL) < 0;
}
#endif

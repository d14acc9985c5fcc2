// Root becomes nobody and runs itself again. For any other user, only the exec is left.
// calls: main=2 leaf=100000
#include <stdio.h>
#include <unistd.h>

#include "case.h"

TRACED void leaf(void) { WORK(); }

int main(int argc, char **argv) {
  REPEAT(50000) leaf();
  if (argc > 1)
    return printf("%d\n", (int)getuid()) < 0;
  if (getuid() == 0 && (setgid(65534) || setuid(65534)))
    return 1;
  return execl(argv[0], argv[0], "again", NULL);
}

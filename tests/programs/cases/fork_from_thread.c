// Several threads fork while the others are inside hooks.
// calls: in_child=60 leaf=120000
// edge: forker>in_child=60 in_child>leaf=60000 forker>leaf=60000
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

TRACED void leaf(void) { WORK(); }

TRACED void in_child(void) {
  REPEAT(1000) leaf();
}

TRACED void *forker(void *unused) {
  for (int i = 0; i < 20; i++) {
    pid_t child = fork();
    if (!child) {
      in_child();
      _exit(0);
    }
    REPEAT(1000) leaf();
    waitpid(child, NULL, 0);
  }
  return unused;
}

int main(void) {
  pthread_t threads[3];
  REPEAT(3) pthread_create(&threads[repeat_], NULL, forker, NULL);
  REPEAT(3) pthread_join(threads[repeat_], NULL);
}

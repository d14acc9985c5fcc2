// Every descriptor is replaced by the program's own file, and none is left for a new thread or
// child. calls: leaf=300000
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

TRACED void leaf(void) { WORK(); }

TRACED void *work(void *unused) {
  REPEAT(100000) leaf();
  return unused;
}

int main(void) {
  int file = open("file", O_RDWR | O_CREAT, 0600);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
  for (int fd = 3; fd < 256; fd++) dup2(file, fd);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  pid_t child = fork();
  work(NULL);
  if (!child)
    _exit(0);
  wait(NULL);
  printf("%ld bytes\n", (long)lseek(file, 0, SEEK_END));
}

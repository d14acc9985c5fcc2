// For `run --attach`: preloaded, it stands in for the hooks, and holds the program at one of its
// calls until the recorder is attached. It makes the directory $GATE then, and goes on once that is
// gone.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__ // There, mcount must keep every register.
#define HOOK __attribute__((no_caller_saved_registers, target("general-regs-only")))
#else
#define HOOK
#endif

static const char *path;
static _Atomic long calls_left;
static long process;

__attribute__((constructor)) static void start(void) {
  path = getenv("GATE");
  const char *calls = getenv("GATE_CALLS");
  calls_left = calls ? strtol(calls, NULL, 10) : 0;
  process = getpid();
  unsetenv("LD_PRELOAD");
}

HOOK void _mcount(void) {
  static const struct timespec nap = {.tv_nsec = 1000000};
  if (--calls_left || syscall(SYS_getpid) != process)
    return;
  int saved = errno;
  syscall(SYS_mkdirat, AT_FDCWD, path, 0700);
  while (syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0) syscall(SYS_nanosleep, &nap, NULL);
  errno = saved;
}

HOOK void mcount(void) __attribute__((alias("_mcount")));
HOOK void __cyg_profile_func_enter(void) __attribute__((alias("_mcount")));

// gprof's timer would disturb the program.
void __monstartup(void) {}

void _mcleanup(void) {}

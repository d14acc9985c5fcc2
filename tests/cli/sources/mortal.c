// Preloaded into the recorder, it kills that before its STEPth change to another process.
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/types.h>

enum { GET_REGISTERS = 0x4204, GET_SYSTEM_CALL = 0x420e };

static void step(void)
{
    static long count;
    const char *last = getenv("STEP");
    if (last && ++count == strtol(last, NULL, 10))
        raise(SIGKILL);
}

long ptrace(long request, long tid, long address, long data)
{
    if ((int)request != GET_REGISTERS && (int)request != GET_SYSTEM_CALL)
        step();
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "ptrace"))(request, tid, address, data);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    step();
    return ((__typeof__(&pwrite))dlsym(RTLD_NEXT, "pwrite"))(fd, bytes, size, offset);
}

// Functions that cause known numbers of events: in the first thread, in another, and in a child.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES = 1000, WRITES = 300, SYSTEM_CALLS = 70, SLEEP_US = 50000 };

volatile long watched;
static int sink;
static long page_bytes;

void touch(volatile char *pages)
{
    for (long i = 0; i < PAGES; i++)
        pages[i * page_bytes] = 1;
}

void scribble(void)
{
    for (int i = 0; i < WRITES; i++)
        watched = i;
}

void talk(void)
{
    for (int i = 0; i < SYSTEM_CALLS; i++)
        if (write(sink, "", 1) != 1)
            abort();
}

void nap(void)
{
    usleep(SLEEP_US);
}

void nothing(void)
{
}

// Enough calls for the tracer to grow its ring, and to wake and wait for the recorder.
void idle(long calls)
{
    while (calls-- > 0)
        nothing();
}

void *work(void *calls)
{
    size_t size = PAGES * page_bytes;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    touch(pages);
    scribble();
    talk();
    nap();
    idle((long)calls);
    return NULL;
}

int main(int argc, char **argv)
{
    void *calls = (void *)(argc > 1 ? atol(argv[1]) : 0);
    page_bytes = sysconf(_SC_PAGESIZE);
    sink = open("/dev/null", O_WRONLY);
    work(calls);
    pthread_t thread;
    pthread_create(&thread, NULL, work, calls);
    pthread_join(thread, NULL);
    if (fork() == 0)
        work(calls);
    wait(NULL);
    return 0;
}

// Spends CPU time in known places, by known ways. Usage: busy WAY
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

static volatile long sink;

static inline __attribute__((always_inline)) void churn(void)
{
    for (int i = 0; i < 2000000; i++) // The hot line.
        sink += i;
}

KEEP void spin(long rounds)
{
    while (rounds--)
        churn();
}

KEEP void light(void)
{
    spin(1);
    sink++;
}

KEEP void heavy(void)
{
    spin(9);
    sink++;
}

KEEP void relay(void)
{
    light(); // A tail call.
}

KEEP int compare(const void *a, const void *b)
{
    spin(2);
    return memcmp(a, b, 1);
}

KEEP void handler(int number)
{
    spin(20);
    sink += number;
}

KEEP void *worker(void *unused)
{
    spin(20);
    sink++;
    return unused;
}

// NOLINTNEXTLINE(misc-no-recursion): the stack is to be deep
KEEP void descend(int depth)
{
    volatile char room[2000];
    room[0] = 1;
    if (depth)
        descend(depth - 1);
    else
        spin(20);
    sink += room[0];
}

KEEP void touch(void)
{
    enum { BYTES = 200 << 20 };
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, BYTES, MADV_NOHUGEPAGE);
    for (long at = 0; at < BYTES; at += 4096)
        pages[at] = 1;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    pthread_t thread;
    for (int i = 0; strcmp(way, "arcs") == 0 && i < 10; i++) {
        relay();
        heavy();
    }
    if (strcmp(way, "callback") == 0)
        qsort((char[]){"hgfedcba"}, 8, 1, compare);
    if (strcmp(way, "signal") == 0 && signal(SIGUSR1, handler) != SIG_ERR)
        raise(SIGUSR1);
    for (int i = 0; strcmp(way, "clock") == 0 && i < 2000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    if (strcmp(way, "family") == 0 && pthread_create(&thread, NULL, worker, NULL) == 0) {
        pthread_join(thread, NULL);
        if (fork() == 0)
            execl(*argv, *argv, "callback", NULL);
        wait(NULL);
    }
    if (strcmp(way, "deep") == 0)
        descend(60);
    if (strcmp(way, "touch") == 0)
        touch();
    return 0;
}

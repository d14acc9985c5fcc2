// Usage: exact WAY ROUNDS
// Each function but `main` and `work` runs straight through, except for the known loop of `spin`
// and the last call of `descend`.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#ifdef __x86_64__
#define COUNT_DOWN "1: dec %0; jnz 1b"
#else
#define COUNT_DOWN "1: subs %0, %0, 1; b.ne 1b"
#endif

static volatile int sink;
static long rounds;
static long turns = 1000;

KEPT void leaf(void)
{
    sink++;
}

KEPT void spin(void)
{
    long left = turns;
    __asm__ volatile(COUNT_DOWN : "+r"(left) : : "cc");
}

KEPT void once(void)
{
    sink++;
    sink++;
}

KEPT void caller(void)
{
    leaf();
    leaf();
    leaf();
    sink++;
}

KEPT void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(depth - 1);
    sink++;
}

KEPT void handler(int number)
{
    leaf();
    sink += number;
}

KEPT void *work(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        caller();
        spin();
        descend(5);
    }
    return unused;
}

int main(int argc, char **argv)
{
    const char *way = argc > 2 ? argv[1] : "";
    rounds = argc > 2 ? atol(argv[2]) : 1;
    pthread_t threads[3];
    size_t thread_count = strcmp(way, "threads") == 0 ? 3 : 0;
    if (strcmp(way, "long") == 0)
        turns = 2300000000;
    if (strcmp(way, "signals") == 0) {
        signal(SIGALRM, handler);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    }
    if (strcmp(way, "fork") == 0 && fork())
        wait(NULL);
    once();
    for (size_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

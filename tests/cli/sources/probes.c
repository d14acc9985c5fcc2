// Static probes in awkward places. It prints a sum that depends on every register and flag that is
// live across them, and how often it found a semaphore raised.
#define _SDT_HAS_SEMAPHORES 1 // NOLINT(bugprone-reserved-identifier): the header's name
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

#define SEMAPHORE(name)                                                                            \
    __attribute__((section(".probes"), used)) volatile unsigned short app_##name##_semaphore
#define FUNCTION __attribute__((noinline))

SEMAPHORE(first);
SEMAPHORE(kinds);
SEMAPHORE(loop);
SEMAPHORE(twice);
SEMAPHORE(after_call);
SEMAPHORE(guarded);
SEMAPHORE(text);
SEMAPHORE(threaded);

volatile long sink;
int total = 77;
long raised;

FUNCTION void at_entry(int n)
{
    STAP_PROBE1(app, first, n);
}

FUNCTION void kinds(signed char small, unsigned short middle, unsigned long large, const int *items,
                    long i)
{
    STAP_PROBE7(app, kinds, small, middle, large, items[i], total, -5, 0x123456789aL);
}

// A leaf, whose locals lie below the stack pointer on x86-64.
FUNCTION double loop(int count)
{
    volatile long locals[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    double real = 0.5;
    for (int i = 0; i < count; i++) {
        real = real * 1.5 + (double)locals[i % 8];
        STAP_PROBE1(app, loop, i);
    }
    return real;
}

FUNCTION void twice(unsigned n)
{
    STAP_PROBE1(app, twice, n);
    STAP_PROBE1(app, twice, 9);
    sink += n;
}

FUNCTION void work(void)
{
    sink++;
}

// Between a call and a label, there is only the probe's own byte.
FUNCTION void after_call(int n)
{
    if (n & 1) {
        work();
        STAP_PROBE(app, after_call);
    }
    sink += n;
}

FUNCTION void guarded(const char *text)
{
    if (app_guarded_semaphore) {
        raised++;
        STAP_PROBE(app, guarded);
    }
    STAP_PROBE2(app, text, text, 2);
}

static void *spin(void *unused)
{
    for (int i = 0; i < 50000; i++)
        STAP_PROBE1(app, threaded, i);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (char line[8]; argc > 1 && fgets(line, sizeof line, stdin);) {
        guarded("again");
        printf("%ld\n", raised);
        fflush(stdout);
    }
    at_entry(argc + 41);
    kinds(-3, 65000, -1UL, (int[]){10, 20, 30}, argc + 1);
    double real = loop(argc + 9);
    twice(4000000000U);
    for (int i = 0; i < 6; i++)
        after_call(i);
    guarded("hello");
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, spin, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%.6f %ld %ld\n", real, sink, raised);
    return 0;
}

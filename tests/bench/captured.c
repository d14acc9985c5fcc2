// Times the recorder alone. It is stopped while threads fill their rings, and then drains them all
// while this program waits for an answer. Prints the median nanoseconds a call.
#include <ftrace-c/ftrace.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define UNTRACED __attribute__((no_instrument_function))

// The calls fit in a large ring. Two turns, in which the rings grow, are not timed.
enum { THREADS = 16, CALLS = 60000, FIRST_TURNS = 2, TURNS = 31 };

static pthread_barrier_t barrier;
static __thread volatile long sink;

KEEP void leaf(void)
{
    sink++;
}

KEEP void mid(void)
{
    leaf();
    leaf();
    sink++;
}

KEEP void *fill(void *unused)
{
    for (int turn = 0; turn < FIRST_TURNS + TURNS; turn++) {
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < CALLS / 3; i++)
            mid();
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

UNTRACED static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

UNTRACED static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    pthread_t threads[THREADS];
    double took_ns[FIRST_TURNS + TURNS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, fill, NULL);
    for (int turn = 0; turn < FIRST_TURNS + TURNS; turn++) {
        usleep(1000); // The recorder is between two rounds.
        if (turn >= FIRST_TURNS)
            kill(getppid(), SIGSTOP);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        char name[32];
        snprintf(name, sizeof name, "turn %d", turn);
        double start_ns = now_ns();
        kill(getppid(), SIGCONT);
        ftrace_mark(name); // A new name is a request, which waits for all rings.
        took_ns[turn] = now_ns() - start_ns;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    qsort(took_ns + FIRST_TURNS, TURNS, sizeof *took_ns, compare);
    printf("%f\n", took_ns[FIRST_TURNS + TURNS / 2] / THREADS / CALLS);
    return 0;
}

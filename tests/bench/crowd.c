// Many threads that are all alive at once, and make 2,000 calls each. Usage: crowd THREADS
#include <pthread.h>
#include <stdlib.h>

enum { CALLS = 2000, STACK_BYTES = 65536 };

static pthread_barrier_t barrier;
static __thread volatile long sink;

__attribute__((noinline)) void leaf(void)
{
    sink++;
}

void *run(void *unused)
{
    for (int i = 0; i < CALLS; i++) {
        leaf();
        if (i == CALLS / 2)
            pthread_barrier_wait(&barrier);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, run, NULL))
            abort();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}

// Usage: locks alone|shared COUNT
// One thread takes and releases mutexes in turn, or two hand tokens to each other through
// semaphores.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum { LOCKS = 64, TOKENS = 64 };

static pthread_mutex_t locks[LOCKS];
static sem_t boxes[2];
static long count;

static void *pass(void *own)
{
    for (long i = 0; i < count / 2; i++) {
        sem_wait(own);
        sem_post(&boxes[own == boxes]);
    }
    return NULL;
}

// Not in the only thread, where libc would leave out the atomic instructions.
static void *take_turns(void *unused)
{
    for (long i = 0; i < count; i++) {
        pthread_mutex_lock(&locks[i % LOCKS]);
        pthread_mutex_unlock(&locks[i % LOCKS]);
    }
    return unused;
}

int main(int word_count, char **words)
{
    pthread_t thread;
    count = word_count > 2 ? strtol(words[2], NULL, 10) : 0;
    if (count && strcmp(words[1], "alone") == 0) {
        pthread_create(&thread, NULL, take_turns, NULL);
        return pthread_join(thread, NULL);
    }
    sem_init(&boxes[0], 0, TOKENS);
    sem_init(&boxes[1], 0, 0);
    pthread_create(&thread, NULL, pass, &boxes[1]);
    pass(&boxes[0]);
    return pthread_join(thread, NULL);
}

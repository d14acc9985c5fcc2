// Usage: locks alone|shared COUNT
// One thread takes and releases a mutex, or two hand tokens to each other through semaphores.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum { TOKENS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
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

int main(int word_count, char **words)
{
    pthread_t thread;
    count = word_count > 2 ? strtol(words[2], NULL, 10) : 0;
    if (count && strcmp(words[1], "alone") == 0) {
        for (long i = 0; i < count; i++) {
            pthread_mutex_lock(&lock);
            pthread_mutex_unlock(&lock);
        }
        return 0;
    }
    sem_init(&boxes[0], 0, TOKENS);
    sem_init(&boxes[1], 0, 0);
    pthread_create(&thread, NULL, pass, &boxes[1]);
    pass(&boxes[0]);
    return pthread_join(thread, NULL);
}

// A store whose writer stalls now and then, as another thread holds its lock while it saves a file.
//
//     ftrace-c record --waits ./store
//     ftrace-c waits
//     ftrace-c slowest -n 1 put
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCH = 100, BATCHES = 3, TABLE_BYTES = 8 << 20, THINKING_US = 100 };

static struct {
    pthread_cond_t is_full;
    pthread_mutex_t lock;
    int count;
    char table[TABLE_BYTES];
} store = {.is_full = PTHREAD_COND_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

void put(char value)
{
    pthread_mutex_lock(&store.lock);
    store.table[store.count++] = value;
    if (store.count % BATCH == 0)
        pthread_cond_signal(&store.is_full);
    pthread_mutex_unlock(&store.lock);
}

void save(void)
{
    int fd = open("store.table", O_WRONLY | O_CREAT | O_TRUNC | O_DSYNC, 0644);
    if (write(fd, store.table, TABLE_BYTES) < 0) {
        perror("cannot save store.table");
        exit(EXIT_FAILURE);
    }
    close(fd);
}

void *saver(void *unused)
{
    pthread_mutex_lock(&store.lock);
    for (int batch = 1; batch <= BATCHES; batch++) {
        while (store.count < batch * BATCH)
            pthread_cond_wait(&store.is_full, &store.lock);
        save();
    }
    pthread_mutex_unlock(&store.lock);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, saver, NULL);
    for (int i = 0; i < BATCH * BATCHES; i++) {
        put((char)i);
        usleep(THINKING_US);
    }
    pthread_join(thread, NULL);
    return unlink("store.table");
}

// Threads that share out a round's busy rings. Each is started when it is first needed.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/vec.h"

struct workers {
    size_t limit; // With the thread that calls workers_run().
    VEC(pthread_t) threads;
    sem_t started;
    sem_t finished;
    void (*work)(void *context, size_t item); // NULL tells them to end.
    void *context;
    size_t item_count;
    _Atomic size_t next_item;
};

void workers_init(struct workers *workers, size_t limit);
void workers_fini(struct workers *workers);

// Calls `work` for each item below `count`, and returns once all are done.
void workers_run(struct workers *workers, size_t count, void (*work)(void *context, size_t item),
                 void *context);

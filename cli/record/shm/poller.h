// Lets the recorder wait for descriptors and for the doorbell at once: a thread waits for the
// descriptors and does nothing but ring.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "record/shm/shm.h"

enum poller_kind {
    POLLER_SIGNALS,
    POLLER_LISTENER,
    POLLER_CALLER,
    POLLER_CONTROL,
    POLLER_CONTROLLER,
    POLLER_EXIT,
    POLLER_PERF_RING
};

struct poller_event {
    enum poller_kind kind;
    uint32_t value;
};

struct poller {
    struct shm *shm; // NULL until it is started.
    int epoll_fd;
    pthread_t thread;
    sem_t collected;
    _Atomic bool ready;
    _Atomic bool stopping;
};

struct error *poller_start(struct poller *poller, struct shm *shm);
void poller_stop(struct poller *poller);

// Watches a descriptor until it is closed.
void poller_add(struct poller *poller, int fd, struct poller_event event);

// Calls `handle` for each descriptor that is readable.
void poller_dispatch(struct poller *poller,
                     void (*handle)(void *context, struct poller_event event), void *context);

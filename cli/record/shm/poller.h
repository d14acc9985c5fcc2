// Lets the recorder wait for descriptors and for the doorbell at once: a thread waits for the
// descriptors and does nothing but ring.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "record/shm/shm.h"

enum watch_kind {
    WATCH_SIGNALS,
    WATCH_DOOR,
    WATCH_CALLER,
    WATCH_CONTROL,
    WATCH_CONTROLLER,
    WATCH_EXIT,
    WATCH_PERF_RING
};

struct watch_event {
    enum watch_kind kind;
    uint32_t value;
};

struct watch {
    struct arena *arena; // NULL until it is started.
    int epoll_fd;
    pthread_t thread;
    sem_t collected;
    _Atomic bool ready;
    _Atomic bool stopping;
};

struct error *watch_start(struct watch *watch, struct arena *arena);
void watch_stop(struct watch *watch);

// Watches a descriptor until it is closed.
void watch_add(struct watch *watch, int fd, struct watch_event event);

// Calls `handle` for each descriptor that is readable.
void watch_dispatch(struct watch *watch, void (*handle)(void *context, struct watch_event event),
                    void *context);

// Threads that do one small job each.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

// Its stack is small, as address space may be limited. Gives an errno, or 0.
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    enum { STACK_BYTES = 1 << 20 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return failure;
}

static inline void semaphore_await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

// How many this process may run on.
static inline size_t cpu_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

#include "record/workers.h"

#include "base/threads.h"
#include "console/say.h"

void workers_init(struct workers *workers, size_t limit)
{
    *workers = (struct workers){.limit = limit};
    sem_init(&workers->started, 0, 0);
    sem_init(&workers->finished, 0, 0);
}

void workers_fini(struct workers *workers)
{
    workers->work = NULL;
    for (size_t i = 0; i < workers->threads.count; i++)
        sem_post(&workers->started);
    VEC_EACH(thread, &workers->threads)
        pthread_join(*thread, NULL);
    vec_fini(&workers->threads);
}

static void take_items(struct workers *workers)
{
    for (size_t item; (item = workers->next_item++) < workers->item_count;)
        workers->work(workers->context, item);
}

static void *serve(void *opaque)
{
    struct workers *workers = opaque;
    for (semaphore_await(&workers->started); workers->work; semaphore_await(&workers->started)) {
        take_items(workers);
        sem_post(&workers->finished);
    }
    return NULL;
}

void workers_run(struct workers *workers, size_t count, void (*work)(void *context, size_t item),
                 void *context)
{
    for (pthread_t thread; workers->threads.count + 1 < MIN(count, workers->limit);) {
        if (thread_start(&thread, serve, workers) == 0)
            VEC_PUSH(&workers->threads, thread);
        else
            workers->limit = workers->threads.count + 1;
        log_at(1, "%zu workers drain the rings", workers->threads.count + 1);
    }
    workers->work = work;
    workers->context = context;
    workers->item_count = count;
    workers->next_item = 0;
    size_t helpers = MIN(count - 1, workers->threads.count);
    for (size_t i = 0; i < helpers; i++)
        sem_post(&workers->started);
    take_items(workers);
    // One that has not got a CPU yet is not waited for.
    while (helpers && sem_trywait(&workers->started) == 0)
        helpers--;
    while (helpers--)
        semaphore_await(&workers->finished);
}

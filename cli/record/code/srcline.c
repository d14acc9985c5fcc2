#include "record/code/srcline.h"

#include <sys/resource.h>

static void *look_up_all(void *opaque)
{
    struct locator *locator = opaque;
    pthread_mutex_lock(&locator->lock);
    while (locator->done < locator->lookups.count || !locator->closing) {
        if (locator->done == locator->lookups.count) {
            pthread_cond_wait(&locator->changed, &locator->lock);
            continue;
        }
        struct lookup it = locator->lookups.items[locator->done];
        pthread_mutex_unlock(&locator->lock);
        if (!*it.sources)
            *it.sources = sources_new(it.binary);
        it.record.file = sources_find(*it.sources, it.record.address, &it.record.line);
        pthread_mutex_lock(&locator->lock);
        locator->lookups.items[locator->done++] = it;
    }
    pthread_mutex_unlock(&locator->lock);
    return NULL;
}

static void *run_politely(void *locator)
{
    enum { NICENESS = 5 };
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
    return look_up_all(locator);
}

void locator_add(struct locator *locator, struct lookup lookup)
{
    pthread_mutex_lock(&locator->lock);
    VEC_PUSH(&locator->lookups, lookup);
    pthread_cond_signal(&locator->changed);
    pthread_mutex_unlock(&locator->lock);
    if (!locator->started)
        locator->started = pthread_create(&locator->thread, NULL, run_politely, locator) == 0;
}

void locator_write(struct locator *locator, struct writer *writer)
{
    pthread_mutex_lock(&locator->lock);
    for (; locator->written < locator->done; locator->written++) {
        struct lookup *it = &locator->lookups.items[locator->written];
        if (it->record.file)
            writer_record(writer, RECORD_FUNCTION, it->id, &it->record);
        free(it->record.file);
    }
    pthread_mutex_unlock(&locator->lock);
}

void locator_finish(struct locator *locator, struct writer *writer)
{
    pthread_mutex_lock(&locator->lock);
    locator->closing = true;
    pthread_cond_signal(&locator->changed);
    pthread_mutex_unlock(&locator->lock);
    if (locator->started)
        pthread_join(locator->thread, NULL);
    else
        look_up_all(locator);
    locator_write(locator, writer);
    vec_fini(&locator->lookups);
}

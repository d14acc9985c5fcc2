#include "record/code/srcline.h"

#include <sys/resource.h>

static void *look_up_all(void *opaque)
{
    struct srcline *srcline = opaque;
    pthread_mutex_lock(&srcline->lock);
    while (srcline->done < srcline->lookups.count || !srcline->closing) {
        if (srcline->done == srcline->lookups.count) {
            pthread_cond_wait(&srcline->changed, &srcline->lock);
            continue;
        }
        struct lookup it = srcline->lookups.items[srcline->done];
        pthread_mutex_unlock(&srcline->lock);
        if (!*it.sources)
            *it.sources = sources_new(it.binary);
        sources_describe(*it.sources, &it.record);
        it.defined = sources_choose_alias(*it.sources, &it.record);
        it.record.symbol = it.defined ? it.defined : it.record.symbol;
        pthread_mutex_lock(&srcline->lock);
        srcline->lookups.items[srcline->done++] = it;
    }
    pthread_mutex_unlock(&srcline->lock);
    return NULL;
}

static void *run_politely(void *srcline)
{
    enum { NICENESS = 5 };
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
    return look_up_all(srcline);
}

void srcline_add(struct srcline *srcline, struct lookup lookup)
{
    pthread_mutex_lock(&srcline->lock);
    VEC_PUSH(&srcline->lookups, lookup);
    pthread_cond_signal(&srcline->changed);
    pthread_mutex_unlock(&srcline->lock);
    if (!srcline->started)
        srcline->started = pthread_create(&srcline->thread, NULL, run_politely, srcline) == 0;
}

void srcline_write(struct srcline *srcline, struct writer *writer)
{
    pthread_mutex_lock(&srcline->lock);
    for (; srcline->written < srcline->done; srcline->written++) {
        struct lookup *it = &srcline->lookups.items[srcline->written];
        if (it->record.file || it->defined)
            writer_record(writer, RECORD_FUNCTION, it->id, &it->record);
        free(it->record.file);
        free(it->defined);
    }
    pthread_mutex_unlock(&srcline->lock);
}

void srcline_finish(struct srcline *srcline, struct writer *writer)
{
    pthread_mutex_lock(&srcline->lock);
    srcline->closing = true;
    pthread_cond_signal(&srcline->changed);
    pthread_mutex_unlock(&srcline->lock);
    if (srcline->started)
        pthread_join(srcline->thread, NULL);
    else
        look_up_all(srcline);
    srcline_write(srcline, writer);
    vec_fini(&srcline->lookups);
}

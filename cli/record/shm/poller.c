#include "record/shm/poller.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/map.h"

static void *keep_watch(void *opaque)
{
    struct watch *watch = opaque;
    for (;;) {
        poll(&(struct pollfd){.fd = watch->epoll_fd, .events = POLLIN}, 1, -1);
        if (watch->stopping)
            return NULL;
        watch->ready = true;
        arena_ring_doorbell(watch->arena);
        sem_wait(&watch->collected);
    }
}

struct error *watch_start(struct watch *watch, struct arena *arena)
{
    enum { STACK_BYTES = 1 << 18 };
    *watch = (struct watch){.arena = arena, .epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
    sem_init(&watch->collected, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = watch->epoll_fd < 0
                      ? errno
                      : pthread_create(&watch->thread, &attributes, keep_watch, watch);
    pthread_attr_destroy(&attributes);
    if (!failure)
        return NULL;
    fd_close(&watch->epoll_fd);
    watch->arena = NULL;
    errno = failure;
    return error_errno("cannot start the recorder");
}

void watch_stop(struct watch *watch)
{
    if (!watch->arena)
        return;
    watch->stopping = true;
    AUTO(fd_close) int wake = eventfd(1, EFD_CLOEXEC);
    watch_add(watch, wake, (struct watch_event){0});
    sem_post(&watch->collected);
    pthread_join(watch->thread, NULL);
    close(watch->epoll_fd);
}

void watch_add(struct watch *watch, int fd, struct watch_event event)
{
    // A perf ring stays readable from its thread's end until it is closed.
    struct epoll_event wanted = {EPOLLIN | (event.kind == WATCH_PERF_RING ? EPOLLET : 0),
                                 {.u64 = map_pair(event.kind, event.value)}};
    epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, fd, &wanted);
}

void watch_dispatch(struct watch *watch, void (*handle)(void *context, struct watch_event event),
                    void *context)
{
    if (!atomic_exchange(&watch->ready, false))
        return;
    struct epoll_event events[64];
    int count = epoll_wait(watch->epoll_fd, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++)
        handle(context,
               (struct watch_event){events[i].data.u64 >> 32, (uint32_t)events[i].data.u64});
    sem_post(&watch->collected);
}

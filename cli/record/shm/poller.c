#include "record/shm/poller.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/map.h"
#include "base/threads.h"

static void *keep_watch(void *opaque)
{
    struct poller *poller = opaque;
    for (;;) {
        poll(&(struct pollfd){.fd = poller->epoll_fd, .events = POLLIN}, 1, -1);
        if (poller->stopping)
            return NULL;
        poller->ready = true;
        shm_ring_doorbell(poller->shm);
        sem_wait(&poller->collected);
    }
}

struct error *poller_start(struct poller *poller, struct shm *shm)
{

    *poller = (struct poller){.shm = shm, .epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
    sem_init(&poller->collected, 0, 0);
    int failure = poller->epoll_fd < 0 ? errno : thread_start(&poller->thread, keep_watch, poller);
    if (!failure)
        return NULL;
    fd_close(&poller->epoll_fd);
    poller->shm = NULL;
    errno = failure;
    return error_errno("cannot start the recorder");
}

void poller_stop(struct poller *poller)
{
    if (!poller->shm)
        return;
    poller->stopping = true;
    AUTO(fd_close) int wake = eventfd(1, EFD_CLOEXEC);
    poller_add(poller, wake, (struct poller_event){0});
    sem_post(&poller->collected);
    pthread_join(poller->thread, NULL);
    close(poller->epoll_fd);
}

void poller_add(struct poller *poller, int fd, struct poller_event event)
{
    // A perf ring stays readable from its thread's end until it is closed.
    struct epoll_event wanted = {EPOLLIN | (event.kind == POLLER_PERF_RING ? EPOLLET : 0),
                                 {.u64 = map_pair(event.kind, event.value)}};
    epoll_ctl(poller->epoll_fd, EPOLL_CTL_ADD, fd, &wanted);
}

void poller_dispatch(struct poller *poller,
                     void (*handle)(void *context, struct poller_event event), void *context)
{
    if (!atomic_exchange(&poller->ready, false))
        return;
    struct epoll_event events[64];
    int count = epoll_wait(poller->epoll_fd, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++)
        handle(context,
               (struct poller_event){events[i].data.u64 >> 32, (uint32_t)events[i].data.u64});
    sem_post(&poller->collected);
}

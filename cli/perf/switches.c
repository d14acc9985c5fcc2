#include "perf/switches.h"

#include <time.h>

#include "perf/open.h"

static const struct perf_event_attr following = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .sample_type = PERF_SAMPLE_TIME,
    .exclude_kernel = true,
    .exclude_hv = true,
    .sample_id_all = true,
    .context_switch = true,
    .use_clockid = true,
    .clockid = CLOCK_MONOTONIC,
};

struct error *switches_probe(id_vec *fds)
{
    struct perf_event_attr idle = following;
    idle.disabled = true;
    int fd = perf_open(&idle, 0, -1);
    if (fd < 0)
        return errno == EACCES || errno == EPERM ? perf_denial(2, "", &(bool){0})
                                                 : error_errno("cannot follow context switches");
    VEC_PUSH(fds, fd);
    return NULL;
}

// A user may lock only a few megabytes, so the first threads get the large rings.
int switches_open(struct switches *switches, pid_t tid, size_t followed,
                  struct sched_points *points)
{
    enum { LARGE_PAGES = 64, LARGE_RINGS = 8, MEDIUM_PAGES = 8, MEDIUM_RINGS = 64 };
    enum { LEAST_PAGES_FOR_POINTS = 64 }; // Their samples are ten times as large.
    int fd = perf_open(&following, tid, -1);
    if (fd < 0)
        return errno;
    size_t pages = followed < LARGE_RINGS    ? LARGE_PAGES
                   : followed < MEDIUM_RINGS ? MEDIUM_PAGES
                                             : 1;
    for (pages = points ? MAX(4 * pages, LEAST_PAGES_FOR_POINTS) : pages;
         pages && !switches->ring.page; pages /= 2)
        perf_ring_map(&switches->ring, fd, pages * getpagesize());
    if (!switches->ring.page) {
        close(fd);
        return ENOMEM;
    }
    switches->points = points;
    if (points && !sched_points_follow(points, tid, &switches->ring, &switches->point_fds))
        perf_close_all(&switches->point_fds);
    return 0;
}

void switches_close(struct switches *switches)
{
    perf_close_all(&switches->point_fds);
    perf_ring_close(&switches->ring);
    vec_fini(&switches->waits);
    *switches = (struct switches){0};
}

static void take_switch(struct switches *switches, uint16_t flags, uint64_t time_ns)
{
    if (flags & PERF_RECORD_MISC_SWITCH_OUT) {
        switches->current =
            (struct wait){.start_ns = time_ns,
                          .end_ns = 0,
                          .preempted = (flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0,
                          .is_uninterruptible = switches->leaving.is_uninterruptible,
                          .chain = switches->leaving.chain};
    } else if (switches->current.start_ns) {
        switches->current.end_ns = time_ns;
        VEC_PUSH(&switches->waits, switches->current);
        switches->current.start_ns = 0;
    }
}

static void take_sample(struct switches *switches, struct sched_sample sample)
{
    if (sample.leaving)
        switches->leaving = sample;
    if (sample.woken)
        VEC_PUSH(&switches->waits, {sample.time_ns, sample.time_ns, .woken = sample.woken});
}

void switches_collect(struct switches *switches)
{
    if (!switches->ring.page)
        return;
    if (switches->taken) {
        switches->waits.count -= switches->taken;
        memmove(switches->waits.items, switches->waits.items + switches->taken,
                switches->waits.count * sizeof(struct wait));
        switches->taken = 0;
    }
    bool had_room = perf_ring_refresh(&switches->ring, switches->points ? SCHED_SAMPLE_MOST_BYTES
                                                                        : 4 * sizeof(uint64_t));
    for (const struct perf_event_header *record; (record = perf_ring_peek(&switches->ring));) {
        switches->overflowed |= record->type == PERF_RECORD_LOST;
        if (record->type == PERF_RECORD_SWITCH && !switches->overflowed)
            take_switch(switches, record->misc, perf_time_ns(*(const uint64_t *)(record + 1)));
        if (record->type == PERF_RECORD_SAMPLE && !switches->overflowed)
            take_sample(switches, sched_points_read(switches->points, record));
        perf_ring_consume(&switches->ring, record);
    }
    switches->overflowed |= !had_room;
}

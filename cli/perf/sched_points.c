#include "perf/sched_points.h"

#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <xxhash.h>

#include "perf/open.h"
#include "perf/sources.h"

enum { DEEPEST_CHAIN = 40 };

// With no ring, they are only kept open.
bool sched_points_follow(const struct sched_points *points, pid_t tid, const struct perf_ring *ring,
                         id_vec *fds)
{
    for (int is_waking = 0; is_waking < 2; is_waking++) {
        struct perf_event_attr attr = {
            .type = PERF_TYPE_TRACEPOINT,
            .config = is_waking ? points->waking.id : points->leaving.id,
            .sample_period = 1,
            .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
            .disabled = !ring,
            .exclude_callchain_kernel = is_waking,
            .exclude_callchain_user = true,
            .sample_max_stack = DEEPEST_CHAIN,
            .sample_id_all = true,
            .use_clockid = true,
            .clockid = CLOCK_MONOTONIC,
        };
        int fd = perf_open(&attr, tid, -1);
        if (fd >= 0)
            VEC_PUSH(fds, fd);
        if (fd < 0 || (ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0))
            return false;
    }
    return true;
}

// A format has lines such as "field:pid_t pid;	offset:24;". 0 if it lacks the field.
static size_t offset_in(const char *format, const char *field)
{
    AUTO_FREE char *label = string_format(" %s;\toffset:", field);
    const char *at = format ? strstr(format, label) : NULL;
    return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

static uint64_t id_in(const char *format)
{
    const char *at = format ? strstr(format, "\nID: ") : NULL;
    return at ? strtoull(at + strlen("\nID: "), NULL, 10) : 0;
}

bool sched_points_init(struct sched_points *points, id_vec *fds)
{
    AUTO_FREE char *leaving = tracepoint_format("sched/sched_switch");
    AUTO_FREE char *waking = tracepoint_format("sched/sched_waking");
    *points = (struct sched_points){.leaving = {id_in(leaving), offset_in(leaving, "prev_pid")},
                                    .waking = {id_in(waking), offset_in(waking, "pid")},
                                    .state_offset = offset_in(leaving, "prev_state"),
                                    .flags_offset = offset_in(waking, "common_flags")};
    if (!points->leaving.tid_offset || !points->waking.tid_offset || !points->state_offset ||
        !points->flags_offset)
        return false;
    if (!sched_points_follow(points, 0, NULL, fds))
        return false;
    VEC_RESIZE(&points->chains, 1);
    return true;
}

void sched_points_fini(struct sched_points *points)
{
    VEC_EACH(chain, &points->chains)
        vec_fini(chain);
    vec_fini(&points->chains);
    map_fini(&points->by_hash);
}

static uint32_t add_chain(struct sched_points *points, const uint64_t *chain, size_t count)
{
    enum { MOST_CHAINS = 1 << 16 };
    uint64_t hash = XXH3_64bits(chain, count * sizeof *chain);
    if (count && !map_get(&points->by_hash, hash) && points->chains.count < MOST_CHAINS) {
        map_put(&points->by_hash, hash, points->chains.count);
        count_vec *added = VEC_ADD(&points->chains);
        for (size_t i = 0; i < count; i++)
            if (chain[i] < PERF_CONTEXT_MAX)
                VEC_PUSH(added, chain[i]);
    }
    return map_get(&points->by_hash, hash);
}

struct sched_sample sched_points_read(struct sched_points *points,
                                      const struct perf_event_header *record)
{
    // From the kernel's enum trace_flag_type, and its task states.
    enum { IN_INTERRUPT = 0x08 | 0x10 | 0x40, UNINTERRUPTIBLE = 2 };
    const uint64_t *words = (const uint64_t *)(record + 1);
    const uint8_t *raw = (const uint8_t *)(words + 2 + words[1]) + sizeof(uint32_t);
    struct sched_sample sample = {.time_ns = perf_time_ns(words[0])};
    uint16_t id;
    memcpy(&id, raw, sizeof id);
    if (id == points->leaving.id) {
        memcpy(&sample.leaving, raw + points->leaving.tid_offset, sizeof sample.leaving);
        sample.chain = add_chain(points, words + 2, words[1]);
        sample.is_uninterruptible = raw[points->state_offset] & UNINTERRUPTIBLE;
    } else if (!(raw[points->flags_offset] & IN_INTERRUPT)) {
        memcpy(&sample.woken, raw + points->waking.tid_offset, sizeof sample.woken);
    }
    return sample;
}

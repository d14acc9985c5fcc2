#include "perf/switches.h"

#include <errno.h>
#include <ftrace-c/session.h>
#include <sys/mman.h>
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
        return errno == EACCES || errno == EPERM ? perf_denial(2, "")
                                                 : error_errno("cannot follow context switches");
    VEC_PUSH(fds, fd);
    return NULL;
}

// A user may lock only a few megabytes, so the first threads get the large rings.
int switches_open(struct switches *switches, pid_t tid, size_t followed)
{
    enum { LARGE_PAGES = 64, LARGE_RINGS = 8, MEDIUM_PAGES = 8, MEDIUM_RINGS = 64 };
    int fd = perf_open(&following, tid, -1);
    if (fd < 0)
        return errno;
    size_t pages = followed < LARGE_RINGS    ? LARGE_PAGES
                   : followed < MEDIUM_RINGS ? MEDIUM_PAGES
                                             : 1;
    for (; pages; pages /= 2) {
        size_t size = (pages + 1) * SESSION_PAGE_BYTES;
        void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page != MAP_FAILED) {
            *switches = (struct switches){.page = page, .size_bytes = size, .fd = fd};
            return 0;
        }
    }
    close(fd);
    return EPERM;
}

void switches_close(struct switches *switches)
{
    if (switches->page) {
        munmap(switches->page, switches->size_bytes);
        close(switches->fd);
    }
    vec_fini(&switches->waits);
    *switches = (struct switches){0};
}

static void take_switch(struct switches *switches, uint16_t flags, uint64_t time_ns)
{
    if (flags & PERF_RECORD_MISC_SWITCH_OUT) {
        switches->current =
            (struct wait){time_ns, 0, (flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0};
    } else if (switches->current.start_ns) {
        switches->current.end_ns = time_ns;
        VEC_PUSH(&switches->waits, switches->current);
        switches->current.start_ns = 0;
    }
}

// A record is a header word and a time word, so none is split by the ring's end.
void switches_collect(struct switches *switches)
{
    struct perf_event_mmap_page *page = switches->page;
    if (!page)
        return;
    if (switches->taken) {
        switches->waits.count -= switches->taken;
        memmove(switches->waits.items, switches->waits.items + switches->taken,
                switches->waits.count * sizeof(struct wait));
        switches->taken = 0;
    }
    const char *data = (const char *)page + page->data_offset;
    // Pairs with the kernel's store of the head, and the release with its load of the tail.
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = page->data_tail; at < head && !switches->overflowed;) {
        struct perf_event_header header;
        uint64_t time_ns;
        memcpy(&header, data + at % page->data_size, sizeof header);
        memcpy(&time_ns, data + (at + sizeof header) % page->data_size, sizeof time_ns);
        if (header.type == PERF_RECORD_SWITCH)
            take_switch(switches, header.misc, time_ns);
        switches->overflowed = header.type == PERF_RECORD_LOST;
        at += header.size;
    }
    // The kernel tells of a loss only with a later record, which may never come.
    switches->overflowed |= head - page->data_tail > page->data_size - 4 * sizeof(uint64_t);
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

#include "counters/perf_counter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "counters/pmc.h"
#include "session/connection.h"

static size_t mapping_size(const struct meter *meter)
{
    return meter->plan->method == METER_RING ? 2 * SESSION_PAGE_BYTES : SESSION_PAGE_BYTES;
}

// Out of the way of the numbers that the program expects to get, and still small enough for the
// kernel's table.
static long lowest_descriptor(void)
{
    enum { USUAL_LIMIT = 1024 };
    struct rlimit limit = {0};
    SYS(getrlimit, RLIMIT_NOFILE, &limit);
    return (long)(limit.rlim_cur < USUAL_LIMIT ? limit.rlim_cur : USUAL_LIMIT) / 4 * 3;
}

// Returns a descriptor, or -errno.
static long open_event(const struct meter_plan *plan, uint32_t index, long leader)
{
    struct perf_event_attr attr;
    copy_bytes(&attr, &plan->attr, sizeof attr);
    if (plan->has_variable)
        attr.bp_addr = link_ask((struct request){REQUEST_WATCHED, .number = index}).start;
    if (plan->has_variable && !attr.bp_addr)
        return -ENOENT;
    return SYS(perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

// Makes the event outlast `fd`. Returns 0 or -errno.
static long keep(struct meter *meter, const struct meter_plan *plan, long fd)
{
    struct meter kept = {.plan = plan};
    long result;
    if (plan->method == METER_READ) {
        SYS(ioctl, fd, PERF_EVENT_IOC_ID, &kept.id);
        result = kept.fd = (int)SYS(fcntl, fd, F_DUPFD_CLOEXEC, lowest_descriptor());
    } else { // Read-only, so that the kernel writes over old samples and never stops.
        result = SYS(mmap, 0, mapping_size(&kept), PROT_READ, MAP_SHARED, fd);
        kept.page = (const void *)result;
    }
    if (result >= 0)
        *meter = kept;
    return result < 0 ? result : 0;
}

void meters_open(struct meter meters[METER_LIMIT], const struct meter_plans *plans,
                 uint8_t errors[COUNTER_LIMIT])
{
    int fds[METER_LIMIT];
    for (uint32_t i = 0; i < plans->count; i++) {
        const struct meter_plan *plan = &plans->items[i];
        long leader = plan->leader < i ? fds[plan->leader] : -1;
        fds[i] = (int)(plan->leader < i && leader < 0 ? leader : open_event(plan, i, leader));
        long result = fds[i] < 0 ? fds[i] : keep(&meters[i], plan, fds[i]);
        if (result < 0)
            errors[plan->counter] = -result;
    }
    for (uint32_t i = 0; i < plans->count; i++)
        if (fds[i] >= 0)
            SYS(close, fds[i]);
}

// The program may have closed the descriptor, and have a file of its own under that number.
static bool has_descriptor(const struct meter *meter)
{
    uint64_t id = 0;
    return SYS(ioctl, meter->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == meter->id;
}

void meter_close(struct meter *meter, bool mapped)
{
    if (meter->page && mapped)
        SYS(munmap, meter->page, mapping_size(meter));
    if (meter->id && has_descriptor(meter))
        SYS(close, meter->fd);
    meter->page = NULL;
    meter->id = 0;
}

int meter_read(const struct meter *meter, const bool *alive, uint64_t *sum)
{
    uint64_t count = 0;
    int error = 0;
    if (meter->id)
        error = !has_descriptor(meter)                                       ? EBADF
                : SYS(read, meter->fd, &count, sizeof count) != sizeof count ? EBUSY
                                                                             : 0;
    else if (!meter->page)
        error = EBADF;
    else if (meter->plan->method == METER_RING)
        count =
            arch_guarded_load(alive, &meter->page->data_head) / sizeof(struct perf_event_header);
    else if (!pmc_read((struct pmc_access){arch_guarded_load, arch_guarded_counter}, alive,
                       meter->page, &count))
        error = ENODEV;
    *sum += count;
    return error;
}

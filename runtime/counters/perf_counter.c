#include "counters/perf_counter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "counters/pmc.h"
#include "session/connection.h"

static size_t mapping_size(const struct perf_counter *perf)
{
    return perf->spec->method == PERF_COUNTER_RING ? 2 * page_bytes : page_bytes;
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
static long open_event(const struct perf_counter_spec *spec, uint32_t index, long leader)
{
    struct perf_event_attr attr;
    copy_bytes(&attr, &spec->attr, sizeof attr);
    if (spec->has_variable)
        attr.bp_addr = connection_ask((struct request){REQUEST_BREAKPOINT, .number = index}).start;
    if (spec->has_variable && !attr.bp_addr)
        return -ENXIO;
    return SYS(perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

// Makes the event outlast `fd`. Returns 0 or -errno.
static long keep(struct perf_counter *perf, const struct perf_counter_spec *spec, long fd)
{
    struct perf_counter kept = {.spec = spec};
    long result;
    if (spec->method == PERF_COUNTER_READ) {
        SYS(ioctl, fd, PERF_EVENT_IOC_ID, &kept.id);
        result = kept.fd = (int)SYS(fcntl, fd, F_DUPFD_CLOEXEC, lowest_descriptor());
    } else { // Read-only, so that the kernel writes over old samples and never stops.
        result = SYS(mmap, 0, mapping_size(&kept), PROT_READ, MAP_SHARED, fd);
        kept.page = (const void *)result;
        if (result == -EPERM && !sandbox_entry) // The limit on locked memory.
            result = -ENOMEM;
    }
    if (result >= 0)
        *perf = kept;
    return result < 0 ? result : 0;
}

void perf_counters_open(struct perf_counter perf_counters[PERF_COUNTER_LIMIT],
                        const struct perf_counter_specs *specs, uint8_t errors[COUNTER_LIMIT])
{
    int fds[PERF_COUNTER_LIMIT];
    for (uint32_t i = 0; i < specs->count; i++) {
        const struct perf_counter_spec *spec = &specs->items[i];
        long leader = spec->leader < i ? fds[spec->leader] : -1;
        fds[i] = (int)(spec->leader < i && leader < 0 ? leader : open_event(spec, i, leader));
        long result = fds[i] < 0 ? fds[i] : keep(&perf_counters[i], spec, fds[i]);
        if (result < 0)
            errors[spec->counter] = -result;
    }
    for (uint32_t i = 0; i < specs->count; i++)
        if (fds[i] >= 0)
            SYS(close, fds[i]);
}

// The program may have closed the descriptor, and have a file of its own under that number.
static bool has_descriptor(const struct perf_counter *perf)
{
    uint64_t id = 0;
    return SYS(ioctl, perf->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == perf->id;
}

void perf_counter_close(struct perf_counter *perf, bool mapped)
{
    if (perf->page && mapped)
        SYS(munmap, perf->page, mapping_size(perf));
    if (perf->id && has_descriptor(perf))
        SYS(close, perf->fd);
    perf->page = NULL;
    perf->id = 0;
}

// One that is in no group reads as a group of one. A member that the program closes leaves it.
static void read_group(struct perf_counter perf_counters[PERF_COUNTER_LIMIT], size_t leader)
{
    struct {
        uint64_t count;
        uint64_t values[PERF_COUNTER_LIMIT];
    } group = {0};
    int error = !has_descriptor(&perf_counters[leader]) ? (sandbox_entry ? EPERM : EBADF)
                : SYS(read, perf_counters[leader].fd, &group, sizeof group) <= 0 ? EBUSY
                                                                                 : 0;
    size_t count = 0;
    for (size_t i = leader; i < PERF_COUNTER_LIMIT; i++)
        count += perf_counters[i].id && perf_counters[i].spec->leader == leader;
    error = error || count == group.count ? error : EBADF;
    for (size_t i = leader, at = 0; at < count; i++) {
        if (perf_counters[i].id && perf_counters[i].spec->leader == leader) {
            perf_counters[i].group_error = error;
            perf_counters[i].group_count = group.values[at++];
        }
    }
}

int perf_counter_read(struct perf_counter perf_counters[PERF_COUNTER_LIMIT], size_t index,
                      const bool *alive, uint64_t *sum)
{
    struct perf_counter *perf = &perf_counters[index];
    uint64_t count = 0;
    int error = 0;
    if (perf->id && perf->spec->leader == index)
        read_group(perf_counters, index);
    if (perf->id) {
        error = perf->group_error;
        count = error ? 0 : perf->group_count;
    } else if (!perf->page)
        error = EBADF;
    else if (perf->spec->method == PERF_COUNTER_RING)
        count = arch_guarded_load(alive, &perf->page->data_head) / sizeof(struct perf_event_header);
    else if (!pmc_read((struct pmc_access){arch_guarded_load, arch_guarded_counter}, alive,
                       perf->page, &count))
        error = ENODEV;
    perf->is_off = error == ENODEV;
    *sum += count;
    return error;
}

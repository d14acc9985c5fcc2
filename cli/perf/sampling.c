#include "perf/sampling.h"

#include <sys/ioctl.h>

#include <sys/sysinfo.h>
#include <time.h>

#include "base/files.h"
#include "base/heap.h"
#include "base/monotonic.h"
#include "base/values.h"
#include "perf/open.h"

enum {
    LARGEST_RING_BYTES = 8 << 20,
    SMALLEST_RING_BYTES = 1 << 16,
    ALL_RINGS_BYTES = 64 << 20,
    MOST_STACK_BYTES = 32 << 10,
    LEAST_STACK_BYTES = 8 << 10,
    STALL_SHARE_OF_SECOND = 16, // A ring should hold the samples of this part of a second.
};

void sampling_close(struct sample_rings *rings)
{
    VEC_EACH(ring, &rings->all)
        perf_ring_close(ring);
    vec_fini(&rings->all);
    vec_fini(&rings->cpus);
    perf_close_all(&rings->followed);
}

static struct perf_event_attr for_sampling(struct perf_event_attr attr, uint64_t rate_hz,
                                           size_t ring_bytes)
{
    size_t stack_bytes =
        ring_bytes * STALL_SHARE_OF_SECOND / rate_hz / sizeof(uint64_t) * sizeof(uint64_t);
    attr.disabled = attr.inherit = attr.enable_on_exec = true;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
    attr.freq = attr.use_clockid = attr.watermark = true;
    attr.exclude_callchain_kernel = attr.exclude_kernel;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.sample_freq = rate_hz;
    attr.clockid = CLOCK_MONOTONIC;
    attr.wakeup_watermark = ring_bytes / 8;
    attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = CPU_SAMPLED_MASK;
    attr.sample_stack_user = MAX(MIN(stack_bytes, MOST_STACK_BYTES), LEAST_STACK_BYTES);
    return attr;
}

// On a hybrid CPU, only one of the event's parts opens on each core.
static int open_on(const struct event_spec *event, uint64_t rate_hz, size_t ring_bytes, pid_t tid,
                   int cpu)
{
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < event->attrs.count; i++) {
        struct perf_event_attr attr = for_sampling(event->attrs.items[i], rate_hz, ring_bytes);
        while ((fd = perf_open_on(&attr, tid, cpu)) < 0 && event->takes_less_precision &&
               attr.precise_ip)
            attr.precise_ip--;
    }
    if (fd >= 0 || errno != ENOENT || !event->on_some_cores)
        return fd;
    // The program may start threads and load code on a core that takes no samples.
    struct perf_event_attr attr =
        for_sampling((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                              .config = PERF_COUNT_SW_DUMMY,
                                              .exclude_kernel = true,
                                              .exclude_hv = true},
                     rate_hz, ring_bytes);
    attr.read_format = 0; // Then add_count() leaves it out.
    return perf_open_on(&attr, tid, cpu);
}

// Returns 0 or an errno, which is ENOMEM if the rings are too large to lock.
static int open_all(struct sample_rings *rings, const struct event_spec *event, uint64_t rate_hz,
                    size_t ring_bytes)
{
    rings->sample_bytes = for_sampling(*event->attrs.items, rate_hz, ring_bytes).sample_stack_user;
    // An event for a task opens on a CPU that is absent too, and its ring would take locked memory.
    AUTO_FREE char *online = file_text("/sys/devices/system/cpu/online");
    AUTO(vec_fini) id_vec cpus = cpus_in(online);
    for (int cpu = 0; !online && cpu < get_nprocs(); cpu++)
        VEC_PUSH(&cpus, cpu);
    VEC_EACH(cpu, &cpus) {
        int fd = open_on(event, rate_hz, ring_bytes, 0, (int)*cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return errno;
        if (!perf_ring_map(VEC_ADD(&rings->all), fd, ring_bytes)) {
            close(fd);
            return ENOMEM;
        }
        VEC_PUSH(&rings->cpus, *cpu);
    }
    return rings->all.count ? 0 : ENODEV;
}

struct error *sampling_open(struct sample_rings *rings, const struct event_spec *event,
                            uint64_t rate_hz)
{
    AUTO_FREE char *most = file_text("/proc/sys/kernel/perf_event_max_sample_rate");
    uint64_t most_hz = 0;
    if (most && scan_number(most, &most_hz) && rate_hz > most_hz)
        return error_new("the kernel takes at most %s samples a second; ask for fewer, or raise "
                         "kernel.perf_event_max_sample_rate",
                         most);
    size_t ring_bytes = rate_hz > 2000 ? LARGEST_RING_BYTES : LARGEST_RING_BYTES / 4;
    while (ring_bytes > SMALLEST_RING_BYTES && ring_bytes * get_nprocs() > ALL_RINGS_BYTES)
        ring_bytes /= 2;
    int cause;
    while ((cause = open_all(rings, event, rate_hz, ring_bytes))) {
        sampling_close(rings);
        if (cause != ENOMEM)
            return error_new("the kernel cannot sample it here (%s); %s", strerror(cause),
                             event->attrs.items->precise_ip ? "try fewer :p levels"
                                                            : "try cpu-clock");
        if ((ring_bytes /= 2) < SMALLEST_RING_BYTES)
            return error_new("there is no memory to lock for samples; raise 'ulimit -l'");
    }
    return NULL;
}

struct error *sampling_follow(struct sample_rings *rings, const struct event_spec *event,
                              uint64_t rate_hz, const id_vec *tids)
{
    perf_close_all(&rings->followed);
    VEC_EACH(tid, tids) {
        for (size_t i = 0; i < rings->all.count; i++) {
            const struct perf_ring *ring = &rings->all.items[i];
            int fd = open_on(event, rate_hz, ring->page->data_size, (pid_t)*tid,
                             (int)rings->cpus.items[i]);
            if (fd >= 0)
                VEC_PUSH(&rings->followed, fd);
            if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
                ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
                TRY(perf_explain_thread((pid_t)*tid));
        }
    }
    return NULL;
}

static void add_count(int fd, struct event_pace *pace)
{
    struct event_pace part;
    if (read(fd, &part, sizeof part) == sizeof part) {
        pace->count += part.count;
        pace->ns += part.ns;
    }
}

struct event_pace sampling_pace(const struct sample_rings *rings)
{
    struct event_pace pace = {0};
    VEC_EACH(ring, &rings->all)
        add_count(ring->fd, &pace);
    VEC_EACH(fd, &rings->followed)
        add_count((int)*fd, &pace);
    return pace;
}

struct event_pace sampling_own_pace(const struct event_spec *event)
{
    enum { SPIN_NS = 1000000, SPIN_STEPS = 1000 };
    AUTO(perf_close_all) id_vec fds = {0};
    VEC_EACH(part, &event->attrs) {
        struct perf_event_attr attr = *part;
        attr.precise_ip = 0;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
        VEC_PUSH(&fds, perf_open(&attr, 0, -1));
    }
    for (uint64_t end_ns = monotonic_ns() + SPIN_NS; monotonic_ns() < end_ns;)
        for (volatile int i = 0; i < SPIN_STEPS; i++) {
        }
    struct event_pace pace = {0};
    VEC_EACH(fd, &fds)
        add_count((int)*fd, &pace);
    return pace;
}

// A sample begins with its origin, and every other record ends with it.
static struct record_origin origin_of(const struct perf_event_header *record)
{
    const struct record_origin *end = (const void *)((const uint8_t *)record + record->size);
    struct record_origin origin =
        record->type == PERF_RECORD_SAMPLE ? *(const struct record_origin *)(record + 1) : end[-1];
    origin.time_ns = perf_time_ns(origin.time_ns);
    return origin;
}

static void await_next(struct sample_rings *rings, size_t index, struct heap *due)
{
    const struct perf_event_header *record = perf_ring_peek(&rings->all.items[index]);
    if (record)
        heap_push(due, origin_of(record).time_ns, index);
}

void sampling_drain(struct sample_rings *rings, uint64_t until_ns,
                    void (*take)(void *context, const struct perf_event_header *record,
                                 struct record_origin origin),
                    void *context)
{
    AUTO(heap_fini) struct heap due = {0};
    for (size_t i = 0; i < rings->all.count; i++) {
        rings->has_overflowed |= !perf_ring_refresh(&rings->all.items[i], rings->sample_bytes);
        await_next(rings, i, &due);
    }
    while (due.entries.count && due.entries.items[0].key < until_ns) {
        size_t index = due.entries.items[0].item;
        const struct perf_event_header *record = perf_ring_peek(&rings->all.items[index]);
        take(context, record, origin_of(record));
        perf_ring_consume(&rings->all.items[index], record);
        heap_pop(&due);
        await_next(rings, index, &due);
    }
}

uint64_t sampling_read_sample(const struct perf_event_header *record, struct stack_sample *sample)
{
    static const uint8_t order[CPU_REGISTER_COUNT] = CPU_SAMPLED_ORDER;
    const uint64_t *word = (const uint64_t *)((const struct record_origin *)(record + 1) + 1);
    uint64_t period = *word++;

    // Each part of the chain starts with its context and the instruction.
    const uint64_t *end = word + 1 + *word;
    *sample = (struct stack_sample){.kernel_chain = ++word + 1};
    if (word < end && *word == PERF_CONTEXT_KERNEL)
        for (word++; word < end && *word < PERF_CONTEXT_MAX; word++)
            sample->kernel_chain_count++;
    sample->chain = word + MIN(end - word, 2);
    sample->chain_count = end - sample->chain;
    word = end;
    if (*word++ != PERF_SAMPLE_REGS_ABI_64)
        return 0;
    for (size_t i = 0; i < CPU_REGISTER_COUNT; i++)
        sample->registers[order[i]] = *word++;
    uint64_t room_bytes = *word++;
    sample->stack = (const uint8_t *)word;
    sample->stack_bytes = room_bytes ? word[room_bytes / sizeof *word] : 0;
    return MAX(period, 1);
}

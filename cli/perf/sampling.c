#include "perf/sampling.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "base/files.h"
#include "base/heap.h"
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
    VEC_EACH(ring, &rings->all) {
        if (ring->page != MAP_FAILED)
            munmap(ring->page, rings->size_bytes);
        close(ring->fd);
    }
    vec_fini(&rings->all);
    vec_fini(&rings->record);
}

static struct perf_event_attr for_sampling(struct perf_event_attr attr, uint64_t rate_hz,
                                           size_t ring_bytes)
{
    size_t stack_bytes =
        ring_bytes * STALL_SHARE_OF_SECOND / rate_hz / sizeof(uint64_t) * sizeof(uint64_t);
    attr.disabled = attr.inherit = attr.enable_on_exec = true;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
    attr.freq = attr.use_clockid = attr.watermark = attr.exclude_callchain_kernel = true;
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
static int open_on(const struct event_spec *event, uint64_t rate_hz, size_t ring_bytes, int cpu)
{
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < event->attrs.count; i++) {
        struct perf_event_attr attr = for_sampling(event->attrs.items[i], rate_hz, ring_bytes);
        while ((fd = perf_open_on(&attr, cpu)) < 0 && event->takes_less_precision &&
               attr.precise_ip)
            attr.precise_ip--;
    }
    return fd;
}

// Returns 0 or an errno, which is ENOMEM if the rings are too large to lock.
static int open_all(struct sample_rings *rings, const struct event_spec *event, uint64_t rate_hz,
                    size_t ring_bytes)
{
    rings->size_bytes = ring_bytes + getpagesize();
    rings->sample_bytes = for_sampling(*event->attrs.items, rate_hz, ring_bytes).sample_stack_user;
    for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
        int fd = open_on(event, rate_hz, ring_bytes, cpu);
        if (fd < 0 && errno == ENODEV) // It is offline.
            continue;
        if (fd < 0)
            return errno;
        VEC_PUSH(&rings->all,
                 {fd, mmap(NULL, rings->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 0});
        if (VEC_LAST(&rings->all).page == MAP_FAILED)
            return ENOMEM;
    }
    return rings->all.count ? 0 : ENODEV;
}

struct error *sampling_open(struct sample_rings *rings, const struct event_spec *event,
                            uint64_t rate_hz, struct poller *poller)
{
    AUTO(free_pointer) char *most = file_text("/proc/sys/kernel/perf_event_max_sample_rate");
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
    VEC_EACH(ring, &rings->all)
        poller_add(poller, ring->fd, (struct poller_event){POLLER_PERF_RING, 0});
    return NULL;
}

static void copy_out(const struct perf_event_mmap_page *page, uint64_t at, void *to, size_t size)
{
    const uint8_t *data = (const uint8_t *)page + page->data_offset;
    size_t start = at % page->data_size;
    size_t part = MIN(size, page->data_size - start);
    memcpy(to, data + start, part);
    memcpy((uint8_t *)to + part, data, size - part);
}

// A sample begins with its origin, and every other record ends with it.
static struct record_origin first_origin(const struct perf_event_mmap_page *page,
                                         struct perf_event_header *header)
{
    struct record_origin origin;
    copy_out(page, page->data_tail, header, sizeof *header);
    copy_out(page,
             page->data_tail + (header->type == PERF_RECORD_SAMPLE ? sizeof *header
                                                                   : header->size - sizeof origin),
             &origin, sizeof origin);
    return origin;
}

void sampling_drain(struct sample_rings *rings, uint64_t until_ns,
                    void (*take)(void *context, const struct perf_event_header *record,
                                 struct record_origin origin),
                    void *context)
{
    AUTO(heap_fini) struct heap due = {0};
    struct perf_event_header header;
    VEC_EACH(ring, &rings->all) {
        // Pairs with the kernel's store of the head, and the release below with its load of the
        // tail.
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        rings->has_overflowed |=
            ring->head - ring->page->data_tail + rings->sample_bytes > ring->page->data_size;
        if (ring->head != ring->page->data_tail)
            heap_push(&due, first_origin(ring->page, &header).time_ns, ring - rings->all.items);
    }
    while (due.entries.count && due.entries.items[0].key < until_ns) {
        size_t index = due.entries.items[0].item;
        struct perf_event_mmap_page *page = rings->all.items[index].page;
        struct record_origin origin = first_origin(page, &header);
        size_t start = page->data_tail % page->data_size;
        const uint8_t *record = (const uint8_t *)page + page->data_offset + start;
        if (start + header.size > page->data_size) {
            record = VEC_RESERVE(&rings->record, header.size);
            copy_out(page, start, rings->record.items, header.size);
        }
        take(context, (const struct perf_event_header *)record, origin);
        __atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
        heap_pop(&due);
        if (page->data_tail != rings->all.items[index].head)
            heap_push(&due, first_origin(page, &header).time_ns, index);
    }
}

uint64_t sampling_read_sample(const struct perf_event_header *record, struct stack_sample *sample)
{
    static const uint8_t order[CPU_REGISTER_COUNT] = CPU_SAMPLED_ORDER;
    enum { BEFORE_RETURNS = 2 }; // The chain starts with PERF_CONTEXT_USER and the instruction.
    const uint64_t *word = (const uint64_t *)((const struct record_origin *)(record + 1) + 1);
    uint64_t period = *word++;
    uint64_t chain_count = *word++;
    sample->chain = word + MIN(chain_count, BEFORE_RETURNS);
    word += chain_count;
    sample->chain_count = word - sample->chain;
    if (*word++ != PERF_SAMPLE_REGS_ABI_64)
        return 0;
    for (size_t i = 0; i < CPU_REGISTER_COUNT; i++)
        sample->registers[order[i]] = *word++;
    uint64_t room_bytes = *word++;
    sample->stack = (const uint8_t *)word;
    sample->stack_bytes = room_bytes ? word[room_bytes / sizeof *word] : 0;
    return MAX(period, 1);
}

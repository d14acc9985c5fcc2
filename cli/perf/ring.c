#include "perf/ring.h"

#include <sys/mman.h>

#include "base/monotonic.h"

uint64_t perf_time_ns(uint64_t record_ns)
{
    static bool is_known;
    static int64_t lead_ns;
    if (!is_known)
        lead_ns = monotonic_lead_ns(getpid());
    is_known = true;
    return record_ns + lead_ns;
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t data_bytes)
{
    void *page = mmap(NULL, getpagesize() + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (struct perf_ring){.fd = fd, .page = page == MAP_FAILED ? NULL : page};
    return ring->page;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (ring->page) {
        munmap(ring->page, ring->page->data_offset + ring->page->data_size);
        close(ring->fd);
    }
    vec_fini(&ring->wrapped);
    *ring = (struct perf_ring){0};
}

bool perf_ring_refresh(struct perf_ring *ring, size_t record_bytes)
{
    // Pairs with the kernel's store of the head.
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    return ring->head - ring->page->data_tail + record_bytes <= ring->page->data_size;
}

// Records are whole words, so a header is never split.
const struct perf_event_header *perf_ring_peek(struct perf_ring *ring)
{
    const struct perf_event_mmap_page *page = ring->page;
    if (page->data_tail == ring->head)
        return NULL;
    const uint8_t *data = (const uint8_t *)page + page->data_offset;
    size_t start = page->data_tail % page->data_size;
    const struct perf_event_header *record = (const void *)(data + start);
    if (start + record->size <= page->data_size)
        return record;
    ring->wrapped.count = 0;
    bytes_append(&ring->wrapped, record, page->data_size - start);
    bytes_append(&ring->wrapped, data, record->size - ring->wrapped.count);
    return (const void *)ring->wrapped.items;
}

void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *record)
{
    // Pairs with the kernel's load of the tail.
    __atomic_store_n(&ring->page->data_tail, ring->page->data_tail + record->size,
                     __ATOMIC_RELEASE);
}

// The protocol by which a thread reads its own hardware counter, from linux/perf_event.h.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

// How the page and the CPU are reached. A test puts in its own.
struct pmc_access {
    uint64_t (*load)(const bool *alive, const volatile void *word);
    uint64_t (*counter)(const bool *alive, const volatile void *lock, uint64_t expected);
};

// Returns whether the event is on the CPU now. If not, `count` is what it had when it left.
static inline bool pmc_read(struct pmc_access access, const bool *alive,
                            const struct perf_event_mmap_page *page, uint64_t *count)
{
    for (;;) {
        // The kernel changes `lock` whenever it writes to the page. `index` is in the same word.
        uint64_t lock_and_index = access.load(alive, &page->lock);
        uint32_t index = lock_and_index >> 32;
        bool allowed = access.load(alive, &page->capabilities) &
                       (struct perf_event_mmap_page){.cap_user_rdpmc = 1}.capabilities;
        unsigned unused_bits = (64 - (uint16_t)access.load(alive, &page->pmc_width)) % 64;
        *count = access.load(alive, &page->offset);
        if (index && allowed)
            *count +=
                (int64_t)(access.counter(alive, &page->lock, lock_and_index) << unused_bits) >>
                unused_bits;
        if (access.load(alive, &page->lock) == lock_and_index)
            return index && allowed;
    }
}

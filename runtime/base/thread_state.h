// What each thread keeps for itself. The entry points read it too: see layout.h.
#pragma once

#include <sys/rseq.h>

#include "base/runtime.h"

enum {
    ARC_TABLE_GROWTH_BITS = 2,
    ARC_TABLE_LIMIT = (ARC_TABLE_MOST_BITS - ARC_TABLE_LEAST_BITS) / ARC_TABLE_GROWTH_BITS + 1
};

static inline uint32_t arc_table_bits(size_t index)
{
    return ARC_TABLE_LEAST_BITS + index * ARC_TABLE_GROWTH_BITS;
}

// See arc_counts.h. A zeroed one is empty.
struct arc_counts {
    struct arc_entry *_Atomic tables[ARC_TABLE_LIMIT]; // Only the last is added to.
    uint32_t epoch;
    bool is_refused;
};

// A word that sends hooks the slow path, to read the counters, unless it holds what is expected.
struct counter_guard {
    const volatile uint64_t *word;
    uint64_t expected;
    struct counter_guard *next;
};

// The hardware counters that a hook reads, one for each reading. The first with no page ends them,
// and its `bias` is the guards that the hook must check too.
struct pmc_list {
    struct pmc {
        const struct perf_event_mmap_page *page;
        uint64_t bias; // Leaves out what the slow path has counted.
    } items[PERF_COUNTER_LIMIT + 1];
    struct {
        uint64_t may_be_off; // It belongs to another type of core.
        uint64_t unused;
    } states[PERF_COUNTER_LIMIT];
};

// The writer's view of one ring. A forked child sees it zeroed, and so never writes to it.
struct ring_writer {
    uint64_t limit; // The fast path writes below this index only.
    struct ring *ring;
    uint64_t mask;          // The ring's raw event count, less one.
    uint64_t reading_bytes; // For each of those.
    uint64_t *readings;
    struct counter_guard *guards;
    _Atomic uintptr_t arc_table; // For the fast path: see arc_counts.c. 0 for none.
    uint64_t tick_mask;          // All ones if a coarse clock's tick will do for the time; else 0.
    uint64_t has_reading; // The hook that has just gone the slow path has left one at the head.
    struct pmc_list pmcs;
    uint64_t offset;
    bool may_grow;
};

static inline void writer_use_ring(struct ring_writer *writer, struct ring *ring, uint64_t capacity,
                                   size_t reading_count)
{
    writer->ring = ring;
    writer->mask = capacity - 1;
    writer->reading_bytes = reading_count * sizeof *writer->readings;
    writer->readings = ring_readings(ring, capacity);
}

struct thread {
    struct frame *top; // NULL until the thread's first call; then `writer` is set too.
    struct ring_writer *writer;
    void *rseq_cs;    // That field of glibc's struct rseq.
    bool is_watchful; // It has counters, or a coarse clock.

    bool shared; // Another task runs on this thread-local storage.
    struct thread_buffers *buffers;
    struct arc_counts *arc_counts;
    struct counters *counters; // Or NULL.
    uintptr_t stack_top;
    uintptr_t signal_stack;
    size_t signal_stack_size;
    uint32_t pid; // The process that `tid` was read in.
    uint32_t tid;
    uint32_t failed_attaches;
    bool is_in_own_calls; // See own_calls.h.
    bool strayed;         // Frames were dropped because of a move to another stack.
};

extern __thread struct thread this_thread __attribute__((tls_model("initial-exec")));

static inline struct rseq *rseq_area(void)
{
    return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

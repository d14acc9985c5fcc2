// A thread's state, and its start and end.
#pragma once

#include <sys/rseq.h>

#include "base/runtime.h"

// A word that sends hooks the slow path, to read the counters, unless it holds what is expected.
struct counter_guard {
    const volatile uint64_t *word;
    uint64_t expected;
    struct counter_guard *next;
};

// The writer's view of one ring. A forked child sees it zeroed, and so never writes to it.
struct ring_writer {
    uint64_t limit; // The fast path writes below this index only.
    struct ring *ring;
    uint64_t mask; // The ring's raw event count, less one.
    struct counter_guard *guards;
    _Atomic uintptr_t arc_table; // For the fast path: see tally.c. 0 for none.
    uint64_t offset;
    bool may_grow;
};

struct thread {
    struct frame *top; // NULL until the thread's first call; then `writer` is set too.
    struct ring_writer *writer;
    ptrdiff_t rseq_offset; // From the thread pointer to glibc's struct rseq.
    struct thread_buffers *buffers;
    struct arc_counts *arc_counts;
    struct counters *counters; // Or NULL.
    uintptr_t signal_stack;
    size_t signal_stack_size;
    uint32_t pid; // The process that `tid` was read in.
    uint32_t tid;
    bool strayed; // Frames were dropped because of a move to another stack.
    bool shared;  // Another task runs on this thread-local storage.
};

extern __thread struct thread this_thread __attribute__((tls_model("initial-exec")));

static inline struct rseq *rseq_area(void)
{
    return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

// Reads the ids of the process and the thread, so that a vfork child will not put in its own.
void thread_identify(void);

// Gives this thread a ring, at its first call and again after a fork. False if there is none.
bool thread_attach(void);

// Moves this thread from a full ring to a larger one, if the recorder grants it.
bool thread_grow_ring(void);

// Arranges for the ends of threads to be noticed. Call once, from the constructor.
void thread_watch_exits(void);

// Sends every thread's next counted call the slow path.
void threads_withdraw_arc_counts(void);

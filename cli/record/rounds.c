// Workers decode, filter, encode and compress side by side, as all that belongs to one thread. They
// take the writer's lock for the rest: unusual raw events, a function's first use, a summary, and
// appending a chunk. Nothing that they read without it grows meanwhile, as requests wait.
#include "record/rounds.h"

// Waking a worker takes about as long as draining this many.
enum { BUSY_EVENTS = 2048 };

void rounds_add(struct rounds *rounds, struct process *process, struct thread_ring *ring,
                struct shm *shm)
{
    uint64_t seen = ring->reader.head;
    process_refresh(process, ring, shm);
    rounds->event_count += ring->reader.head - MIN(seen, ring->reader.head);
    struct due_ring due = {process, ring};
    bool is_busy = ring->reader.head - ring->reader.consumed >= BUSY_EVENTS;
    if (is_busy && !ring->is_busy) // Two workers must never get one ring.
        VEC_PUSH(&rounds->busy, due);
    else
        VEC_PUSH(&rounds->due, due);
    ring->is_busy |= is_busy;
}

static void drain_busy(void *busy, size_t index)
{
    const struct due_ring *due = (const struct due_ring *)busy + index;
    process_drain_ring(due->process, due->ring);
    due->ring->is_busy = false;
}

void rounds_drain(struct rounds *rounds, struct pipeline_context context)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (rounds->busy.count > 1 && rounds->workers.limit > 1 &&
        !context.drain->code->fetch_lists.names_addresses) {
        context.store->writer.lock = &lock;
        workers_run(&rounds->workers, rounds->busy.count, drain_busy, rounds->busy.items);
        context.store->writer.lock = NULL;
    } else {
        for (size_t i = 0; i < rounds->busy.count; i++)
            drain_busy(rounds->busy.items, i);
    }
    VEC_EACH(due, &rounds->due)
        process_drain_ring(due->process, due->ring);
    rounds->busy.count = rounds->due.count = 0;
}

void rounds_fini(struct rounds *rounds)
{
    workers_fini(&rounds->workers);
    vec_fini(&rounds->due);
    vec_fini(&rounds->busy);
}

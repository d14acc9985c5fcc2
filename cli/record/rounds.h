// Drains the rings of a round: those that threads have marked as ready, or all.
#pragma once

#include "record/process.h"
#include "record/workers.h"

struct rounds {
    struct workers workers;
    due_ring_vec due;
    due_ring_vec busy;
    uint64_t event_count; // That all rounds have seen.
};

// Looks at how far a thread has written, and makes its ring a part of this round.
void rounds_add(struct rounds *rounds, struct process *process, struct thread_ring *ring,
                struct shm *shm);

// See process_drain_ring(). Read the clocks first.
void rounds_drain(struct rounds *rounds, struct pipeline_context context);

void rounds_fini(struct rounds *rounds);

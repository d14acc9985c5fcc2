// A process from one exec or fork to the next exec or its exit, with the rings of its threads.
#pragma once

#include "record/shm/ring_reader.h"
#include "record/thread.h"

// When a thread ends, a later one takes over its ring.
struct thread_ring {
    struct ring_reader reader;
    struct thread *thread; // NULL until the first RAW_THREAD.
    bool is_busy;          // A worker is to drain it in this round.
};

struct process {
    struct pipeline_context context;
    uint32_t id; // Also its id in the trace, unless the sampler numbers the processes.
    pid_t pid;
    uint64_t identity;
    int pidfd;             // -1 if the pid could not be confirmed.
    int maps_fd;           // -1 if they cannot be read.
    uint64_t exited_ns;    // When it was found to be gone, or 0.
    _Atomic bool in_order; // Its raw events are taken in time order across threads.
    VEC(struct thread_ring) rings;
    struct map by_page; // These two give a ring's index, plus one.
    struct map by_tid;
    struct process_state state;
    module_vec loaded; // Only for library calls.
};

typedef VEC(struct process *) process_vec;

struct due_ring {
    struct process *process;
    struct thread_ring *ring;
};

typedef VEC(struct due_ring) due_ring_vec;

// A first ring for a thread, or a larger one to follow the one at the offset `full`.
struct extent process_add_ring(struct process *process, struct shm *shm, uint64_t full);

// NULL unless that is the page of one of its rings.
struct thread_ring *process_find_ring(const struct process *process, uint32_t page);

// Looks at how far a thread has written.
void process_refresh(struct process *process, struct thread_ring *ring, struct shm *shm);

// Takes the raw events that process_refresh() saw, unless their order among threads matters or
// comes to matter. Workers may do so side by side.
void process_drain_ring(struct process *process, struct thread_ring *ring);

// Takes those of all processes that are `in_order`, in time order. Those written after
// `horizon_ticks`, which was read before the rings were looked at, are left for the next round.
void processes_drain_in_order(const process_vec *processes, uint64_t horizon_ticks);

// NULL if no ring belongs to that thread.
struct thread *process_find_thread(const struct process *process, uint32_t tid);

// How many bytes of events wait in memory.
size_t process_unflushed_bytes(const struct process *process);

// `with_stacks` has even idle threads write their open calls.
void process_flush(struct process *process, bool with_stacks, bool with_arc_counts);

// See thread_restate().
void process_restate(struct process *process, bool opens);

// Ends its threads, writes them out and frees it.
void process_finish(struct process *process, struct shm *shm);

// A process from one exec or fork to the next exec or its exit, with the rings of its threads.
#pragma once

#include "record/shm/ring_reader.h"
#include "record/thread.h"

struct image {
    uint32_t id; // Also its id in the trace.
    pid_t pid;
    uint64_t identity;
    int pidfd;          // -1 if the pid could not be confirmed.
    int maps_fd;        // -1 if they cannot be read.
    uint64_t exited_ns; // When it was found to be gone, or 0.
    bool in_order;      // Its cells are taken in time order across threads.
    VEC(struct stream *) streams;

    struct commons commons;
    module_vec loaded; // Only for library calls.
};

// Looks at how far each thread has written.
void image_refresh(struct image *image, struct pipeline *pipeline, struct arena *arena);

// Takes the cells that image_refresh() saw. Where their order matters, those written after
// `horizon_ticks`, which was read before it, are left for the next round.
void image_drain(struct image *image, struct pipeline *pipeline, uint64_t horizon_ticks);

// NULL if no ring belongs to that thread.
struct task *image_find_task(const struct image *image, uint32_t tid);

// How many bytes of events wait in memory.
size_t image_unflushed_bytes(const struct image *image);

// `with_stacks` has even idle threads write their open calls.
void image_flush(struct image *image, bool with_stacks);

// See task_restate().
void image_restate(struct image *image, bool opens);

// Ends its threads, writes them out and frees it.
void image_finish(struct image *image, struct pipeline *pipeline, uint64_t end_ns);

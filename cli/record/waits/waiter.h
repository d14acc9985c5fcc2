// One thread's waits, as rows of the trace.
#pragma once

#include "record/waits/endpoints.h"
#include "record/waits/object_names.h"
#include "record/waits/objects.h"
#include "trace/registry.h"
#include "trace/wait_log.h"

// What all threads of a recording share. It must see their reports in time order.
struct joiner {
    struct call_paths *paths;
    struct object_names names;
    struct objects shared;   // Locks and the like that may be in several processes, by address.
    struct objects channels; // Descriptors, and the ends of threads and processes.
    struct socket_pairs pairs;
    struct registry *registry;
    struct wait_log *log;
    const count_vec *toggles_ns; // Each is a change, and the first is to off.
};

void joiner_init(struct joiner *joiner, struct call_paths *paths, struct registry *registry,
                 struct wait_log *log, const count_vec *toggles_ns);
void joiner_fini(struct joiner *joiner);

// What those of one process share. A zeroed one needs its pid.
struct process_waits {
    uint32_t pid;           // As it sees it.
    struct objects objects; // By address.
    struct map threads;     // From a tid to an id in the trace.
    struct map unseen;      // Likewise, for those that have only been named as holders.
};

// A thread's id in the trace, which it gets now if it has none.
uint32_t process_waits_thread(struct process_waits *process, const struct joiner *joiner,
                              uint32_t process_id, uint32_t tid);
void process_waits_fini(struct process_waits *process);

// A wake that the kernel has told of.
struct kernel_wake {
    struct wake wake;     // Its path is only as good as what its thread had reported.
    struct wake reported; // That thread's last, and what it was of.
    uint64_t key;
};

// A time off the CPU.
struct block {
    uint64_t start_ns;
    uint64_t end_ns;
    bool is_preempted;
    bool is_uninterruptible;
    const id_vec *kernel_stack; // Innermost first; or NULL.
    struct kernel_wake woken;
};

// A followed call that is under way.
struct open_wait {
    uint64_t slot;
    size_t depth; // Among the thread's frames.
    enum followed_call call;
    enum wait_kind kind;
    unsigned flags;
    uint32_t path;
    uint32_t object;    // Its id in the trace.
    uint64_t key;       // Of the object or the channel that it awaits,
    uint64_t given_key; // and of the one that it releases or writes to meanwhile.
    uint32_t round;     // Of a barrier.
    uint32_t owner;     // The thread that a mutex has named as its holder.
    uint64_t start_ns;
    uint64_t paused_ns; // The thread's total at that time.
    uint64_t blocked_ns;
    struct block longest;
    struct kernel_wake woken;
};

struct waiter {
    struct joiner *joiner; // NULL without --waits.
    struct process_waits *process;
    const struct thread_info *info;
    uint32_t root;   // The path of its start function, as far as that is known.
    bool has_states; // Its blocks are known.
    uint64_t start_ns;
    uint64_t time_ns;           // Of its latest report or pause, by the exact clock.
    uint64_t paused_ns;         // All so far.
    VEC(struct open_wait) open; // Signal handlers nest them.
    struct wake last_wake;
    uint64_t last_key;
};

// Gives the thread its id.
void waiter_init(struct waiter *waiter, struct joiner *joiner, struct process_waits *process,
                 struct thread_info *info);
void waiter_fini(struct waiter *waiter);

// Notes a path that the thread is on, and returns it.
uint32_t waiter_at(struct waiter *waiter, uint32_t path);

// The row of a wait that ends now, with no waker yet. Its paths are not yet the trace's.
struct wait_row waiter_row(const struct waiter *waiter, const struct open_wait *wait,
                           uint64_t end_ns);
struct wait_row waiter_life(const struct waiter *waiter, uint64_t end_ns);
// Stores what the filters and toggles leave of a row; in `list`, if that is not NULL.
void waiter_store(const struct waiter *waiter, struct wait_row row, wait_row_vec *list);

// Charges a block to the wait that it was in, or else makes it one. `hooked` is as for reports.
void waiter_block(struct waiter *waiter, const struct block *block, uint32_t hooked);
// The row of one that is in no followed call.
struct wait_row waiter_block_row(const struct waiter *waiter, const struct block *block,
                                 uint32_t hooked);

static inline void wait_row_set_waker(struct wait_row *row, struct wake wake)
{
    row->waker = wake.thread;
    row->waker_path = wake.path;
    row->hold_ns = wake.hold_ns;
    if (wake.time_ns)
        row->lead_ns =
            MIN(row->end_ns - MIN(wake.time_ns, row->end_ns), row->wait_ns + row->paused_ns);
}

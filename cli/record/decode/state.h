// What decoding keeps: for the whole recording, for each process and for each thread.
#pragma once

#include "base/heap.h"
#include "perf/switches.h"
#include "record/code/code.h"
#include "record/decode/arc_counts.h"
#include "record/decode/blocks.h"
#include "record/decode/pending_args.h"
#include "record/decode/stack.h"
#include "record/shm/clock.h"
#include "record/shm/ticker.h"
#include "record/waits/waiter.h"
#include "trace/registry.h"

// See kernel_wakes.h. A zeroed one is empty.
struct kernel_wakes {
    VEC(struct thread_decoder *) threads;
    struct map by_tid; // To an index in `threads`, plus one.
    VEC(struct told_wake {
        struct thread_decoder *waker; // NULL once `it` is filled in.
        struct kernel_wake it;
    }) told;
    id_vec free;
    VEC(id_vec *) stacks; // By chain.
};

// While workers drain rings side by side, it changes only under the writer's lock.
struct drain_context {
    const struct record_config *config;
    struct code *code;
    struct registry *registry;
    struct clock clock;
    struct ticker *ticker;                         // Or NULL.
    const struct perf_counter_specs *shared_specs; // In the session, for the costs; or NULL.
    size_t followed_threads;                       // Those with open switches.

    uint64_t text_count;    // Of the strings that ended threads have read.
    uint64_t all_paused_ns; // As in the end record.

    struct call_paths *paths; // NULL without --waits and --heap.
    struct heap_log heap_log;
    struct joiner *joiner; // NULL without --waits.
    struct kernel_wakes kernel;

    // What has been lost.
    uint64_t garbled_count;
    uint64_t unmatched_returns;
    uint64_t unmatched_span_ends;
    int loss_causes[COUNTER_LIMIT + 1]; // By counter, and then for the states: an errno, or 0.
    bool has_uncounted_ends;
};

// Everything before this time has been drained.
static inline uint64_t drain_context_now(const struct drain_context *context)
{
    return ticker_round_ns(context->ticker, context->clock.previous.ns);
}

// What the threads of one process share.
struct process_state {
    struct stack_group stacks;
    struct maps maps; // Only if there are values.
    struct blocks blocks;
    struct process_waits waits;
};

struct thread_decoder {
    struct drain_context *context;
    struct process_state *process;
    struct thread_info *info;
    struct stack stack; // It has the output.
    uint64_t counter_values[LIMIT_COUNTERS];
    struct reading {
        uint64_t value;     // As it was read.
        int64_t cost_after; // Of the hook that read it.
    } readings[COUNTER_LIMIT];
    struct switches switches;
    struct waiter waiter;
    struct heap wakes; // Those of it that the kernel has told of, by time.
    uint32_t kernel_tid;
    struct arc_counts arc_counts;
    struct pending_args pending;
    struct payloads payloads;
    struct clock_span tick; // With a coarse clock: the raw times that are as its latest.
    uint64_t pause_end_ns;  // Of its latest pause.
    uint64_t name_start;    // The first half of a name, until the second comes.
    struct freed {
        uint64_t address;
        struct allocation block;
    } last_freed;
    bool unmapped_known; // Its last munmap or mremap was of a mapping that is counted.
    bool leaving;        // Its latest raw event announced an exec or an exit.
    bool leaves_by_exec;
};

// Counter values take no time of their own: that of the call or return that follows will do.
static inline void thread_decoder_set_counter(struct thread_decoder *decoder, size_t counter,
                                              uint64_t value)
{
    struct stack *stack = &decoder->stack;
    if (value > decoder->counter_values[counter])
        VEC_PUSH(&stack->events, event_mark(stack->time_ns, stack->run_ns, EVENT_COUNTER + counter,
                                            decoder->counter_values[counter] = value));
}

// The path of its open calls.
static inline uint32_t thread_decoder_hooked_path(struct thread_decoder *decoder)
{
    struct frame *frames = decoder->stack.frames.items;
    size_t depth = decoder->stack.frames.count;
    while (depth && !frames[depth - 1].path)
        depth--;
    uint32_t path = depth ? frames[depth - 1].path : 0;
    for (; depth < decoder->stack.frames.count; depth++)
        path = frames[depth].path =
            call_paths_add(decoder->context->paths, path, frames[depth].function);
    return path;
}

// The same for --waits.
static inline uint32_t thread_decoder_path(struct thread_decoder *decoder)
{
    return waiter_at(&decoder->waiter, thread_decoder_hooked_path(decoder));
}

// The raw times that convert with no more ado, as they are recent and no wait lies before them.
// False if there are none.
static inline bool thread_decoder_span(const struct thread_decoder *decoder,
                                       struct clock_span *span)
{
    *span = decoder->context->ticker ? decoder->tick : clock_round(&decoder->context->clock);
    const struct wait *wait = switches_next(&decoder->switches);
    uint64_t wait_ns = wait ? wait->start_ns : decoder->switches.overflowed ? 0 : UINT64_MAX;
    if (wait_ns < span->start_ns || !span->start_ns)
        return false;
    if (wait && span->rate)
        span->ticks =
            MIN(span->ticks, ((unsigned __int128)(wait_ns - span->start_ns) << 32) / span->rate);
    return true;
}

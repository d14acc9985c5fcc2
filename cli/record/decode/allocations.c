#include "record/decode/allocations.h"

// What is allocated outside every traced call has no path to be charged to.
static struct leak_record charge(struct thread *thread, uint64_t size_bytes)
{
    if (!thread->stack.frames.count)
        return (struct leak_record){0};
    size_t first = thread->pipeline->first_heap_counter;
    thread_set_counter(thread, first + HEAP_BYTES,
                       counter_value_add(thread->counter_values[first + HEAP_BYTES], size_bytes));
    thread_set_counter(thread, first + HEAP_BLOCKS,
                       thread->counter_values[first + HEAP_BLOCKS] + 1);
    return (struct leak_record){thread_register(thread), thread->stack.time_ns, size_bytes};
}

void allocations_take(struct thread *thread, struct raw_event raw)
{
    struct blocks *blocks = &thread->state->blocks;
    enum raw_kind kind = raw_kind(raw);
    if (!thread->pipeline->counts_heap)
        return;
    if (kind == RAW_FREED) {
        thread->last_freed = (struct freed){raw.body, blocks_remove(blocks, raw.body)};
        return;
    }
    if (kind == RAW_NOT_FREED) {
        blocks_add(blocks, thread->last_freed.address, thread->last_freed.block);
        return;
    }
    uint64_t size_bytes = pending_args_take_size(&thread->pending);
    if (kind == RAW_ALLOCATED)
        blocks_add(blocks, raw.body, charge(thread, size_bytes));
    else if (kind == RAW_UNMAPPED)
        thread->unmapped_known = blocks_unmap(blocks, raw.body, size_bytes);
    else if (kind == RAW_MAPPED || thread->unmapped_known)
        blocks_map(blocks, raw.body, charge(thread, size_bytes));
}

#include "record/decode/allocations.h"

// What is allocated outside every traced call has no path to be charged to.
static struct leak_record charge(struct thread_decoder *decoder, uint64_t size_bytes)
{
    if (!decoder->stack.frames.count)
        return (struct leak_record){0};
    size_t first = decoder->context->config->perf_counters.events.count;
    thread_decoder_set_counter(
        decoder, first + HEAP_BYTES,
        counter_value_add(decoder->counter_values[first + HEAP_BYTES], size_bytes));
    thread_decoder_set_counter(decoder, first + HEAP_BLOCKS,
                               decoder->counter_values[first + HEAP_BLOCKS] + 1);
    return (struct leak_record){.thread =
                                    registry_thread_id(decoder->context->registry, decoder->info),
                                .time_ns = decoder->stack.time_ns,
                                .size_bytes = size_bytes};
}

void allocations_take(struct thread_decoder *decoder, struct raw_event raw)
{
    struct blocks *blocks = &decoder->process->blocks;
    enum raw_kind kind = raw_kind(raw);
    if (!decoder->context->config->options.heap)
        return;
    if (kind == RAW_FREED) {
        decoder->last_freed = (struct freed){raw.body, blocks_remove(blocks, raw.body)};
        return;
    }
    if (kind == RAW_NOT_FREED) {
        blocks_add(blocks, decoder->last_freed.address, decoder->last_freed.block);
        return;
    }
    uint64_t size_bytes = pending_args_take_size(&decoder->pending);
    if (kind == RAW_ALLOCATED)
        blocks_add(blocks, raw.body, charge(decoder, size_bytes));
    else if (kind == RAW_UNMAPPED)
        decoder->unmapped_known = blocks_unmap(blocks, raw.body, size_bytes);
    else if (kind == RAW_MAPPED || decoder->unmapped_known)
        blocks_map(blocks, raw.body, charge(decoder, size_bytes));
}

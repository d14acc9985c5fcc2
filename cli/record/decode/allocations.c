#include "record/decode/allocations.h"

// What is allocated outside every traced call has no path to be charged to.
static struct allocation charge(struct thread_decoder *decoder, uint64_t size_bytes)
{
    struct drain_context *context = decoder->context;
    struct allocation block = {
        .time_ns = decoder->stack.time_ns,
        .size_bytes = MIN(size_bytes, COUNTER_LOST),
        .thread = registry_thread_id(context->registry, decoder->info),
        .path = call_paths_shown(context->paths, thread_decoder_hooked_path(decoder))};
    if (!decoder->stack.frames.count)
        return block;
    size_t first = decoder->context->config->perf_counters.events.count;
    thread_decoder_set_counter(
        decoder, first + HEAP_BYTES,
        counter_value_add(decoder->counter_values[first + HEAP_BYTES], size_bytes));
    thread_decoder_set_counter(decoder, first + HEAP_BLOCKS,
                               decoder->counter_values[first + HEAP_BLOCKS] + 1);
    return block;
}

void allocations_take(struct thread_decoder *decoder, struct raw_event raw)
{
    struct blocks *blocks = &decoder->process->blocks;
    enum raw_kind kind = raw_kind(raw);
    if (!decoder->context->config->options.heap)
        return;
    blocks->ledger.log = &decoder->context->heap_log;
    blocks->ledger.time_ns = decoder->stack.time_ns;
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

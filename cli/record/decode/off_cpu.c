#include "record/decode/off_cpu.h"

#include "record/decode/kernel_wakes.h"
#include "record/waits/wakers.h"

static struct block block_of(struct thread_decoder *decoder, const struct wait *wait,
                             uint64_t last_ns)
{
    return (struct block){
        .start_ns = MAX(wait->start_ns, MAX(decoder->waiter.time_ns, decoder->stack.time_ns)),
        .end_ns = last_ns,
        .is_preempted = wait->preempted,
        .is_uninterruptible = wait->is_uninterruptible,
        .kernel_stack = kernel_wakes_stack(decoder->context, wait->chain)};
}

void off_cpu_take(struct thread_decoder *decoder, const struct wait *wait, uint64_t last_ns)
{
    if (!decoder->waiter.joiner)
        return;
    if (wait->woken) {
        kernel_wakes_place(decoder, wait);
        return;
    }
    struct block block = block_of(decoder, wait, MIN(wait->end_ns, last_ns));
    block.woken = kernel_wakes_take(decoder, wait);
    if (block.start_ns < block.end_ns && !decoder->stack.has_ended)
        waiter_block(&decoder->waiter, &block, thread_decoder_path(decoder));
}

void off_cpu_list_open(struct thread_decoder *decoder, uint64_t end_ns, wait_row_vec *list)
{
    struct waiter *waiter = &decoder->waiter;
    if (!waiter->joiner || !waiter->start_ns)
        return;
    end_ns =
        MAX(decoder->stack.has_ended ? 0 : end_ns, MAX(waiter->time_ns, decoder->stack.time_ns));
    wakers_list_open(waiter, end_ns, list);
    struct block block = block_of(decoder, &decoder->switches.current, end_ns);
    if (decoder->switches.current.start_ns && block.start_ns < end_ns && !waiter->open.count) {
        struct wait_row row = waiter_block_row(waiter, &block, thread_decoder_path(decoder));
        row.flags |= WAIT_IS_UNFINISHED;
        waiter_store(waiter, row, list);
    }
    waiter_store(waiter, waiter_life(waiter, end_ns), list);
}

#include "record/decode/waits.h"
#include "record/decode/kernel_wakes.h"
#include "record/decode/off_cpu.h"

static void lose_states(struct thread_decoder *decoder, int cause)
{
    size_t running = decoder->context->code->map.rules.first_state;
    decoder->context->loss_causes[COUNTER_LIMIT] = cause;
    decoder->waiter.has_states = false;
    thread_decoder_set_counter(decoder, running + 1, COUNTER_LOST);
    thread_decoder_set_counter(decoder, running + 2, COUNTER_LOST);
}

int waits_follow(struct thread_decoder *decoder, pid_t tid)
{
    if (decoder->switches.ring.page)
        return -1;
    struct sched_points *points = decoder->context->config->sched_points;
    int cause =
        tid ? switches_open(&decoder->switches, tid, decoder->context->followed_threads, points)
            : ESRCH;
    if (cause)
        lose_states(decoder, cause);
    else if (points)
        kernel_wakes_register(decoder, tid);
    decoder->waiter.has_states = !cause;
    decoder->context->followed_threads += !cause;
    return cause ? -1 : decoder->switches.ring.fd;
}

void waits_stop(struct thread_decoder *decoder)
{
    decoder->context->followed_threads -= decoder->switches.ring.page != NULL;
    kernel_wakes_stop(decoder);
    switches_close(&decoder->switches);
}

void waits_collect(struct thread_decoder *decoder)
{
    size_t known = decoder->switches.waits.count - decoder->switches.taken;
    switches_collect(&decoder->switches);
    if (decoder->switches.points)
        kernel_wakes_share(decoder, known);
}

void waits_take(struct thread_decoder *decoder, uint64_t time_ns, uint64_t last_ns)
{
    struct stack *stack = &decoder->stack;
    for (const struct wait *wait; (wait = switches_next(&decoder->switches));
         decoder->switches.taken++) {
        if (wait->start_ns >= time_ns)
            return;
        off_cpu_take(decoder, wait, last_ns);
        const struct ticker *ticker = decoder->context->ticker;
        uint64_t start_ns = MAX(ticker_round_ns(ticker, wait->start_ns), stack->time_ns);
        uint64_t end_ns = ticker_round_ns(ticker, MIN(wait->end_ns, last_ns));
        if (end_ns <= start_ns || !stack->frames.count)
            continue;
        stack_advance(stack, end_ns, 0);
        VEC_PUSH(&stack->events,
                 event_mark(stack->time_ns, stack->run_ns,
                            wait->preempted ? EVENT_PREEMPTED : EVENT_BLOCKED, end_ns - start_ns));
    }
    if (decoder->switches.overflowed) {
        lose_states(decoder, ENOBUFS);
        waits_stop(decoder);
    }
}

bool waits_are_many(const struct thread_decoder *decoder)
{
    enum { KEPT_WAITS = 4096 };
    return decoder->switches.waits.count - decoder->switches.taken > KEPT_WAITS;
}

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

static void waits_stop(struct thread_decoder *decoder)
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

// The part of a wait that lies after the thread's last event and before `last_ns`, by the trace's
// clock. It ends where it begins if there is none.
static struct wait clip(const struct thread_decoder *decoder, struct wait wait, uint64_t last_ns)
{
    const struct ticker *ticker = decoder->context->ticker;
    wait.start_ns = MAX(ticker_round_ns(ticker, wait.start_ns), decoder->stack.time_ns);
    wait.end_ns = MAX(ticker_round_ns(ticker, MIN(wait.end_ns, last_ns)), wait.start_ns);
    return wait;
}

static void add_mark(struct thread_decoder *decoder, const struct wait *wait, uint64_t last_ns)
{
    struct stack *stack = &decoder->stack;
    struct wait part = clip(decoder, *wait, last_ns);
    if (part.end_ns == part.start_ns || !stack->frames.count)
        return;
    stack_advance(stack, part.end_ns, 0);
    VEC_PUSH(&stack->events, event_mark(stack->time_ns, stack->run_ns,
                                        part.preempted ? EVENT_PREEMPTED : EVENT_BLOCKED,
                                        part.end_ns - part.start_ns));
}

// The wait that the thread is in at `now_ns`, up to then. It is zeroed if there is none.
static struct wait wait_at(const struct switches *switches, uint64_t now_ns)
{
    size_t next = PARTITION_POINT(i, switches->taken, switches->waits.count,
                                  switches->waits.items[i].end_ns <= now_ns);
    struct wait wait = next < switches->waits.count ? switches->waits.items[next]
                       : switches->overflowed       ? (struct wait){0}
                                                    : switches->current;
    wait.end_ns = now_ns;
    return wait.start_ns && wait.start_ns < now_ns ? wait : (struct wait){0};
}

void waits_take(struct thread_decoder *decoder, uint64_t time_ns, uint64_t last_ns)
{
    for (const struct wait *wait; (wait = switches_next(&decoder->switches));
         decoder->switches.taken++) {
        if (wait->start_ns >= time_ns)
            return;
        off_cpu_take(decoder, wait, last_ns);
        add_mark(decoder, wait, last_ns);
    }
    if (decoder->switches.overflowed) {
        lose_states(decoder, ENOBUFS);
        waits_stop(decoder);
    }
}

void waits_cut(struct thread_decoder *decoder, uint64_t now_ns)
{
    struct wait open = wait_at(&decoder->switches, now_ns);
    waits_take(decoder, open.start_ns ? open.start_ns : now_ns, now_ns);
    if (open.start_ns) {
        off_cpu_take(decoder, &open, now_ns);
        add_mark(decoder, &open, now_ns);
    }
}

void waits_finish(struct thread_decoder *decoder, uint64_t end_ns)
{
    waits_take(decoder, end_ns, end_ns);
    off_cpu_list_open(decoder, end_ns, NULL);
    struct wait open = wait_at(&decoder->switches, end_ns);
    add_mark(decoder, &open, end_ns);
    waits_stop(decoder);
}

struct off_cpu_record waits_pending(const struct thread_decoder *decoder, uint64_t now_ns)
{
    const struct switches *switches = &decoder->switches;
    struct off_cpu_record pending = {.time_ns = now_ns};
    struct wait open = clip(decoder, wait_at(switches, now_ns), now_ns);
    if (open.end_ns > open.start_ns) {
        pending.time_ns = open.start_ns;
        pending.state = 1 + open.preempted;
    }
    for (size_t i = switches->taken; i < switches->waits.count; i++) {
        struct wait part = clip(decoder, switches->waits.items[i], pending.time_ns);
        pending.waited_ns[part.preempted] += part.end_ns - part.start_ns;
    }
    return pending;
}

bool waits_are_many(const struct thread_decoder *decoder)
{
    enum { KEPT_WAITS = 4096 };
    return decoder->switches.waits.count - decoder->switches.taken > KEPT_WAITS;
}

#include "record/decode/waits.h"

#include <errno.h>

#include "record/pipeline/pipeline.h"

static void lose_states(struct thread *thread, int cause)
{
    size_t running = thread->pipeline->code_map.rules.first_state;
    thread->pipeline->loss_causes[COUNTER_LIMIT] = cause;
    thread_set_counter(thread, running + 1, COUNTER_LOST);
    thread_set_counter(thread, running + 2, COUNTER_LOST);
}

int waits_follow(struct thread *thread, int cause)
{
    if (thread->switches.page)
        return -1;
    if (!cause)
        cause = switches_open(&thread->switches, (pid_t)thread->tid,
                              thread->pipeline->followed_threads);
    if (cause)
        lose_states(thread, cause);
    thread->pipeline->followed_threads += !cause;
    return cause ? -1 : thread->switches.fd;
}

void waits_stop(struct thread *thread)
{
    thread->pipeline->followed_threads -= thread->switches.page != NULL;
    switches_close(&thread->switches);
}

void waits_take(struct thread *thread, uint64_t time_ns, uint64_t last_ns)
{
    struct stack *stack = &thread->stack;
    for (const struct wait *wait; (wait = switches_next(&thread->switches));
         thread->switches.taken++) {
        if (wait->start_ns >= time_ns)
            return;
        uint64_t start_ns = MAX(wait->start_ns, stack->time_ns);
        uint64_t end_ns = MIN(wait->end_ns, last_ns);
        if (end_ns <= start_ns || !stack->frames.count)
            continue;
        stack_advance(stack, end_ns, 0);
        VEC_PUSH(&stack->events,
                 event_mark(stack->time_ns, stack->run_ns,
                            wait->preempted ? EVENT_PREEMPTED : EVENT_BLOCKED, end_ns - start_ns));
    }
    if (thread->switches.overflowed) {
        lose_states(thread, ENOBUFS);
        waits_stop(thread);
    }
}

void waits_collect(struct thread *thread, bool is_idle)
{
    // Waits are kept for the next raw event, which says if any were the tracer's; but not without
    // end.
    enum { KEPT_WAITS = 4096 };
    struct switches *switches = &thread->switches;
    if (switches->waits.count - switches->taken > KEPT_WAITS && is_idle) {
        conveyor_fit_toggle_filter(thread);
        waits_take(thread, VEC_LAST(&switches->waits).start_ns, UINT64_MAX);
        conveyor_pass_on(thread);
    }
    switches_collect(switches);
}

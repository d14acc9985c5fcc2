#include "record/decode/waits.h"

#include <errno.h>

#include "record/pipeline/pipeline.h"

static void lose_states(struct task *task, int cause)
{
    size_t running = task->pipeline->catalog.rules.first_state;
    task->pipeline->loss_causes[COUNTER_LIMIT] = cause;
    task_set_reading(task, running + 1, READING_LOST);
    task_set_reading(task, running + 2, READING_LOST);
}

int waits_follow(struct task *task, int cause)
{
    if (task->switches.page)
        return -1;
    if (!cause)
        cause = switches_open(&task->switches, (pid_t)task->tid, task->pipeline->followed_threads);
    if (cause)
        lose_states(task, cause);
    task->pipeline->followed_threads += !cause;
    return cause ? -1 : task->switches.fd;
}

void waits_stop(struct task *task)
{
    task->pipeline->followed_threads -= task->switches.page != NULL;
    switches_close(&task->switches);
}

void waits_take(struct task *task, uint64_t time_ns, uint64_t last_ns)
{
    struct stack *stack = &task->stack;
    for (const struct wait *wait; (wait = switches_next(&task->switches)); task->switches.taken++) {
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
    if (task->switches.overflowed) {
        lose_states(task, ENOBUFS);
        waits_stop(task);
    }
}

void waits_collect(struct task *task, bool is_idle)
{
    // Waits are kept for the next cell, which says if any were the tracer's; but not without end.
    enum { KEPT_WAITS = 4096 };
    struct switches *switches = &task->switches;
    if (switches->waits.count - switches->taken > KEPT_WAITS && is_idle) {
        conveyor_fit_shutter(task);
        waits_take(task, VEC_LAST(&switches->waits).start_ns, UINT64_MAX);
        conveyor_pass_on(task);
    }
    switches_collect(switches);
}

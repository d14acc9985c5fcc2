#include "record/task.h"

struct task *task_new(struct pipeline *pipeline, struct stack_group *group, uint32_t process,
                      uint32_t tid)
{
    struct task *task = NEW(struct task);
    task->pipeline = pipeline;
    task->process = process;
    task->tid = tid;
    stack_init(&task->stack, group);
    return task;
}

static void write_thread(struct task *task)
{
    writer_record(&task->pipeline->writer, RECORD_THREAD, task->encoder.summary.thread,
                  &(struct thread_record){task->process, task->tid, task->name});
}

void task_set_name(struct task *task, const char name[THREAD_NAME_BYTES])
{
    if (strncmp(task->name, name, THREAD_NAME_BYTES - 1) == 0)
        return;
    memcpy(task->name, name, THREAD_NAME_BYTES - 1);
    if (task->encoder.writer)
        write_thread(task);
}

static void pass_on(struct task *task)
{
    struct pipeline *pipeline = task->pipeline;
    struct catalog *catalog = &pipeline->catalog;
    event_vec *events = &task->stack.events;
    if (catalog->rules.active) {
        filter_apply(&task->filter, &catalog->rules, events, &pipeline->kept);
        events = &pipeline->kept;
    }
    if (events->count && !task->encoder.writer) {
        encoder_init(&task->encoder, &pipeline->writer, ++pipeline->thread_count);
        write_thread(task);
    }
    VEC_EACH(event, events)
        event->function = catalog_trace_id(catalog, event->function);
    encoder_add(&task->encoder, events->items, events->count);
    task->stack.events.count = 0;
}

// Moves the thread's clocks on. Of the time since its last cell, `paused_ns` was the tracer's.
static inline void advance(struct stack *stack, uint64_t time_ns, uint64_t paused_ns)
{
    uint64_t passed_ns = time_ns > stack->time_ns ? time_ns - stack->time_ns : 0;
    stack->time_ns += passed_ns;
    stack->run_ns += passed_ns - MIN(paused_ns, passed_ns);
}

static uint64_t cell_slot(struct cell cell)
{
    return (cell.body >> CELL_FUNCTION_BITS) * sizeof(uint64_t);
}

static void take_notice(struct task *task, struct cell cell)
{
    switch (cell_kind(cell)) {
    case CELL_STACK:
        task->stack.own_top = cell_slot(cell);
        break;
    case CELL_NAME:
        task->name_start = cell.body;
        break;
    case CELL_NAME_TAIL:
        task_set_name(task, (const char *)(uint64_t[]){task->name_start, cell.body});
        break;
    case CELL_THREAD_END:
        stack_finish(&task->stack);
        break;
    case CELL_PAUSE:
    case CELL_LEAVING:
        break;
    default:
        task->pipeline->garbled_cells++;
    }
}

// Returns false if the cell has to wait until the image's cells come in time order.
static bool take_unusual(struct task *task, struct cell cell, bool in_order)
{
    enum cell_kind kind = cell_kind(cell);
    uint32_t function = cell.body & CELL_FUNCTION_MASK;
    if (kind > CELL_INHERIT)
        take_notice(task, cell);
    else if (function >= task->pipeline->catalog.functions.count)
        task->pipeline->garbled_cells++;
    else if (!in_order && !stack_owns(&task->stack, cell_slot(cell)))
        return false;
    else
        stack_apply(&task->stack, kind, cell_slot(cell), function);
    return true;
}

size_t task_take(struct task *task, const struct cell *cells, size_t count, bool in_order)
{
    struct pipeline *pipeline = task->pipeline;
    const struct clock clock = pipeline->clock;
    size_t function_count = pipeline->catalog.functions.count;
    struct stack *stack = &task->stack;
    VEC_RESERVE(&stack->events, count);
    VEC_RESERVE(&stack->frames, count);

    size_t taken = 0;
    for (; taken < count; taken++) {
        struct cell cell = cells[taken];
        enum cell_kind kind = cell_kind(cell);
        uint32_t function = cell.body & CELL_FUNCTION_MASK;
        if (kind == CELL_THREAD)
            break;
        uint64_t paused_ns = kind == CELL_PAUSE ? clock_scale(cell.body, clock.long_rate) : 0;
        advance(stack, clock_cell_ns(&clock, cell.head), paused_ns);
        if (function < function_count && stack_apply_plain(stack, kind, cell_slot(cell), function))
            continue;
        if (!take_unusual(task, cell, in_order))
            break;
        VEC_RESERVE(&stack->events, count - taken);
        VEC_RESERVE(&stack->frames, count - taken);
    }
    if (taken)
        task->leaving = cell_kind(cells[taken - 1]) == CELL_LEAVING;
    pass_on(task);
    return taken;
}

void task_flush(struct task *task)
{
    pass_on(task); // Another thread may have taken a coroutine from this one.
    encoder_flush(&task->encoder);
    vec_fini(&task->stack.events);
}

void task_finish(struct task *task, uint64_t end_ns)
{
    advance(&task->stack, end_ns, 0);
    stack_finish(&task->stack);
    task_flush(task);
    stack_fini(&task->stack);
    filter_fini(&task->filter);
    encoder_fini(&task->encoder);
    free(task);
}

#include "record/thread.h"

#include "record/decode/allocations.h"
#include "record/decode/fast_path.h"
#include "record/decode/waits.h"
#include "record/pipeline/pipeline.h"
#include "record/sample/sampler.h"

struct task *task_new(struct pipeline *pipeline, struct commons *commons, uint32_t process,
                      uint32_t tid)
{
    struct task *task = NEW(struct task);
    task->pipeline = pipeline;
    task->process = process;
    task->tid = tid;
    task->commons = commons;
    stack_init(&task->stack, &commons->stacks);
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

uint32_t task_enrol(struct task *task)
{
    if (!task->encoder.writer) {
        encoder_init(&task->encoder, &task->pipeline->writer, ++task->pipeline->thread_count);
        task->encoder.blobs = &task->blobs;
        write_thread(task);
    }
    return task->encoder.summary.thread;
}

struct extent task_add_tally(struct task *task, uint32_t bits)
{
    struct pipeline *pipeline = task->pipeline;
    task->tallies.is_sampled = pipeline->sampler;
    if (!task->tallies.thread)
        task->tallies.thread =
            pipeline->sampler ? sampler_enrol(pipeline->sampler, task->tid) : task_enrol(task);
    return tallies_add(&task->tallies, pipeline->catalog.arena, bits);
}

static void write_tallies(struct task *task)
{
    struct pipeline *pipeline = task->pipeline;
    pipeline->garbled_cells += !tallies_write(&task->tallies, &pipeline->catalog, &pipeline->tails);
}

void task_set_reading(struct task *task, size_t counter, uint64_t reading)
{
    struct stack *stack = &task->stack;
    if (reading > task->readings[counter])
        VEC_PUSH(&stack->events, event_mark(stack->time_ns, stack->run_ns, EVENT_READING + counter,
                                            task->readings[counter] = reading));
}

static void take_reading(struct task *task, struct cell cell)
{
    size_t counter = cell.body >> CELL_READING_BITS;
    uint64_t number = cell.body % (1ULL << CELL_READING_BITS);
    if (counter >= task->pipeline->meters.events.count)
        return;
    bool lost = cell_kind(cell) == CELL_COUNTER_LOST;
    if (lost)
        task->pipeline->loss_causes[counter] = (uint8_t)number;
    task_set_reading(task, counter, lost ? READING_LOST : number);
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
    case CELL_LEAVING:
        task->leaves_by_exec = cell.body;
        break;
    case CELL_TURN:
        task->pipeline->wants_snapshot |= cell.body == TURN_SNAPSHOT;
        if (task->has_shutter && cell.body <= TURN_FINISH) {
            conveyor_pass_on(task); // Its events so far may have turns of their own.
            turns_add(&task->pipeline->turns, cell.body, task->stack.time_ns);
        }
        break;
    case CELL_ALLOCATED ... CELL_REMAPPED:
        allocations_take(task, cell);
        break;
    default:
        break;
    }
}

// Takes any one cell. Returns false if it is for the caller of task_take().
static bool take_one(struct task *task, struct cell cell, bool in_order)
{
    struct pipeline *pipeline = task->pipeline;
    enum cell_kind kind = cell_kind(cell);
    bool has_slot = kind <= CELL_INHERIT;
    if (kind >= CELL_KIND_COUNT ||
        (has_slot && cell_function(cell) >= pipeline->catalog.functions.count)) {
        pipeline->garbled_cells++;
        return true;
    }
    if (kind == CELL_THREAD ||
        (has_slot && !in_order && !stack_owns(&task->stack, cell_slot(cell))))
        return false;
    if (kind >= CELL_READING) {
        take_reading(task, cell);
        return true;
    }
    if (kind == CELL_VALUE) {
        fetched_add(&task->fetched, cell);
        return true;
    }
    uint64_t time_ns = clock_cell_ns(&pipeline->clock, cell.head);
    uint64_t paused_ns = kind == CELL_PAUSE ? clock_scale(cell.body, pipeline->clock.long_rate) : 0;
    waits_take(task, time_ns, time_ns - MIN(paused_ns, time_ns));
    stack_advance(&task->stack, time_ns, paused_ns);
    if (has_slot)
        stack_apply(&task->stack, kind, cell_slot(cell), cell_function(cell));
    else
        take_notice(task, cell);
    return true;
}

size_t task_take(struct task *task, const struct cell *cells, size_t count, bool in_order)
{
    struct pipeline *pipeline = task->pipeline;
    const struct interpreter values = {&pipeline->probes, &pipeline->catalog, &task->commons->space,
                                       &task->blobs};
    event_vec *events = &task->stack.events;
    conveyor_fit_shutter(task);
    size_t taken = 0;
    for (; taken < count; taken++) {
        if (task->fetched.groups.count || pipeline->probes.extent.size_bytes)
            taken += plain_take(task, cells + taken, count - taken, &values);
        else
            taken += plain_take(task, cells + taken, count - taken, NULL);
        size_t first = events->count;
        if (taken == count || !take_one(task, cells[taken], in_order))
            break;
        for (; task->fetched.groups.count && first < events->count; first++)
            if (events->items[first].kind <= EVENT_ENTER)
                fetched_attach(&task->fetched, &values, &events->items[first]);
    }
    if (taken)
        task->leaving = cell_kind(cells[taken - 1]) == CELL_LEAVING;
    conveyor_pass_on(task);
    return taken;
}

void task_restate(struct task *task, bool opens)
{
    struct stack *stack = &task->stack;
    uint64_t now_ns = task->pipeline->clock.previous.ns; // Everything before this has been drained.
    conveyor_fit_shutter(task);
    waits_take(task, now_ns, now_ns);
    stack_advance(stack, now_ns, 0);
    VEC_EACH(frame, &stack->frames)
        VEC_PUSH(&stack->events, {stack->time_ns, stack->run_ns, frame->function,
                                  opens ? EVENT_CARRY : EVENT_CUT, 0});
    conveyor_pass_on(task);
}

void task_flush(struct task *task)
{
    conveyor_pass_on(task); // Another thread may have taken a coroutine from this one.
    encoder_flush(&task->encoder);
    vec_fini(&task->stack.events);
    if (task->pipeline->sums_are_due)
        write_tallies(task);
}

void task_finish(struct task *task, uint64_t end_ns)
{
    conveyor_fit_shutter(task);
    waits_take(task, end_ns, end_ns);
    waits_stop(task);
    task->pipeline->has_uncounted_ends |=
        task->pipeline->meters.events.count && task->stack.frames.count && !task->leaving;
    stack_advance(&task->stack, end_ns, 0);
    stack_finish(&task->stack);
    task_flush(task);
    write_tallies(task);
    tallies_fini(&task->tallies, task->pipeline->catalog.arena);
    vec_fini(&task->stopwatches.open);
    stack_fini(&task->stack);
    if (task->sums)
        summary_end_thread(&task->pipeline->summary, task->sums, &task->pipeline->writer,
                           &task->pipeline->thread_count);
    vec_fini(&task->slow_from_ns);
    fetched_fini(&task->fetched);
    blobs_fini(&task->blobs);
    vec_fini(&task->shutter.open);
    filter_fini(&task->filter);
    encoder_fini(&task->encoder);
    free(task);
}

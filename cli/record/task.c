#include "record/task.h"

#include <errno.h>

#include "record/allocations.h"
#include "record/sampler.h"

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

static void watch_for_slow_calls(struct task *task, const event_vec *events)
{
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        const struct trigger *trigger =
            filter_trigger(&task->pipeline->catalog.rules, event->function);
        if (event_opens(event->kind))
            VEC_PUSH(&task->slow_from_ns,
                     trigger->has_snapshot ? event->run_ns + trigger->snapshot_ns : UINT64_MAX);
        else if (task->slow_from_ns.items[--task->slow_from_ns.count] < event->run_ns &&
                 event->kind <= EVENT_UNWIND)
            task->pipeline->wants_snapshot = true;
    }
}

static void keep(struct task *task, const event_vec *events)
{
    struct pipeline *pipeline = task->pipeline;
    const struct filter_rules *rules = &pipeline->catalog.rules;
    if (!task->sums && task->encoder.writer &&
        pipeline->writer.size_bytes >= pipeline->sums_from_bytes)
        task->sums = summary_add_thread(&pipeline->summary, &task->encoder, rules->counter_count);
    if (task->sums)
        summary_take(&pipeline->summary, task->sums, events, rules->first_state);
    else
        encoder_add(&task->encoder, events->items, events->count);
}

static void pass_on(struct task *task)
{
    struct pipeline *pipeline = task->pipeline;
    struct catalog *catalog = &pipeline->catalog;
    event_vec *events = &task->stack.events;
    bool holds_values =
        pipeline->probes.extent.size_bytes && (task->has_shutter || catalog->rules.active);
    for (size_t i = 0; holds_values && i < events->count; i++)
        blobs_follow(&task->blobs, &events->items[i]);
    if (task->has_shutter) {
        shutter_apply(&task->shutter, &pipeline->turns, &catalog->rules, events, &pipeline->passed);
        events = &pipeline->passed;
    }
    if (catalog->rules.triggers.any.has_snapshot)
        watch_for_slow_calls(task, events);
    if (catalog->rules.active) {
        filter_apply(&task->filter, &catalog->rules, &task->blobs, events, &pipeline->kept);
        events = &pipeline->kept;
    }
    if (events->count)
        task_enrol(task);
    if (pipeline->brevity.limit_ns)
        brevity_watch(&pipeline->brevity, &task->stopwatches, events, catalog);
    catalog_renumber(catalog, events);
    keep(task, events);
    task->stack.events.count = 0;
    if (holds_values)
        blobs_recycle(&task->blobs);
    else
        blobs_clear(&task->blobs);
}

// ftrace_stop() may come without warning, and until then a shutter would only cost time.
static void fit_shutter(struct task *task)
{
    if (task->has_shutter || !task->pipeline->may_turn)
        return;
    pass_on(task);
    const struct stack *stack = &task->stack;
    VEC_RESIZE(&task->blobs.open, stack->frames.count);
    for (size_t i = 0; i < stack->frames.count; i++)
        VEC_PUSH(&task->shutter.open, {.function = stack->frames.items[i].function,
                                       .kind = EVENT_ENTER,
                                       .stack = task->blobs.open.items[i].handle});
    task->shutter.previous = (struct event){stack->time_ns, .run_ns = stack->run_ns};
    task->has_shutter = true;
}

// Moves the thread's clocks on. Of the time since its last cell, `paused_ns` was the tracer's.
static inline void advance(struct stack *stack, uint64_t time_ns, uint64_t paused_ns)
{
    uint64_t passed_ns = time_ns > stack->time_ns ? time_ns - stack->time_ns : 0;
    stack->time_ns += passed_ns;
    stack->run_ns += passed_ns - MIN(paused_ns, passed_ns);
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

static void lose_states(struct task *task, int cause)
{
    size_t running = task->pipeline->catalog.rules.first_state;
    task->pipeline->loss_causes[COUNTER_LIMIT] = cause;
    task_set_reading(task, running + 1, READING_LOST);
    task_set_reading(task, running + 2, READING_LOST);
}

int task_follow_switches(struct task *task, int cause)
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

static void stop_following(struct task *task)
{
    task->pipeline->followed_threads -= task->switches.page != NULL;
    switches_close(&task->switches);
}

// Adds the waits that began before `time_ns`, up to `last_ns`: after that they were the tracer's.
static void take_waits(struct task *task, uint64_t time_ns, uint64_t last_ns)
{
    struct stack *stack = &task->stack;
    for (const struct wait *wait; (wait = switches_next(&task->switches)); task->switches.taken++) {
        if (wait->start_ns >= time_ns)
            return;
        uint64_t start_ns = MAX(wait->start_ns, stack->time_ns);
        uint64_t end_ns = MIN(wait->end_ns, last_ns);
        if (end_ns <= start_ns || !stack->frames.count)
            continue;
        advance(stack, end_ns, 0);
        VEC_PUSH(&stack->events,
                 event_mark(stack->time_ns, stack->run_ns,
                            wait->preempted ? EVENT_PREEMPTED : EVENT_BLOCKED, end_ns - start_ns));
    }
    if (task->switches.overflowed) {
        lose_states(task, ENOBUFS);
        stop_following(task);
    }
}

void task_collect_switches(struct task *task, bool is_idle)
{
    // Waits are kept for the next cell, which says if any were the tracer's; but not without end.
    enum { KEPT_WAITS = 4096 };
    struct switches *switches = &task->switches;
    if (switches->waits.count - switches->taken > KEPT_WAITS && is_idle) {
        fit_shutter(task);
        take_waits(task, VEC_LAST(&switches->waits).start_ns, UINT64_MAX);
        pass_on(task);
    }
    switches_collect(switches);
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
            pass_on(task); // Its events so far may have turns of their own.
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
    take_waits(task, time_ns, time_ns - MIN(paused_ns, time_ns));
    advance(&task->stack, time_ns, paused_ns);
    if (has_slot)
        stack_apply(&task->stack, kind, cell_slot(cell), cell_function(cell));
    else
        take_notice(task, cell);
    return true;
}

// What take_one() would do, for a run of calls from the top frame and returns of it, written in
// this round. Nearly all cells are. Returns how many it took.
// `values` may be NULL if no words are waiting; then it stops at one.
static inline __attribute__((always_inline)) size_t take_plain(struct task *task,
                                                               const struct cell *cells,
                                                               size_t count,
                                                               const struct interpreter *values)
{
    enum { TAG_MASK = UINT16_MAX & ~CELL_LAP_MASK };
    struct stack *stack = &task->stack;
    const bool is_empty = !stack->frames.count;
    if (stack->place != PLACE_UNKNOWN || (is_empty && stack->group->parking.frame_count))
        return 0;
    if (is_empty) // A stand-in, so that there always is a top frame.
        VEC_PUSH(&stack->frames, {0});
    const struct clock_span span = clock_round(&task->pipeline->clock);
    const struct wait *wait = switches_next(&task->switches);
    const uint64_t wait_ns = wait ? wait->start_ns : task->switches.overflowed ? 0 : UINT64_MAX;
    const uint64_t function_count = task->pipeline->catalog.functions.count;
    const uint64_t paused_ns = stack->time_ns - stack->run_ns;
    struct frame *const bottom = VEC_RESERVE(&stack->frames, count);
    struct frame *top = &VEC_LAST(&stack->frames);
    struct event *event = VEC_RESERVE(&stack->events, count) + stack->events.count;
    uint64_t time_ns = stack->time_ns;

    uint32_t handle = 0; // For the next cell.
    const struct cell *cell = cells;
    for (; cell < cells + count; cell++) {
        uint64_t ticks = (cell->head - span.start) >> CELL_TICKS_SHIFT;
        uint32_t tag = cell->head & TAG_MASK;
        if (values && tag == CELL_TAG(CELL_VALUE)) {
            bool is_alone = !task->fetched.groups.count && cell + 1 < cells + count;
            handle = is_alone ? fetched_lone_integer(values, cell) : 0;
            if (!handle)
                fetched_add(&task->fetched, *cell);
            continue;
        }
        uint32_t function = cell_function(*cell);
        uint64_t gap = top->slot - cell_slot(*cell);
        bool calls = tag == CELL_TAG(CELL_CALL);
        uint64_t cell_ns = span.start_ns + clock_scale(ticks, span.rate);
        if (ticks > span.ticks || cell_ns > wait_ns)
            break;
        if (calls) {
            if ((gap - 1 >= SLOT_NEAR_BYTES &&
                 (top->slot || !is_empty ||
                  stack->own_top - cell_slot(*cell) > STACK_OWN_GAP_BYTES)) ||
                function >= function_count)
                break;
            top[1] = (struct frame){cell_slot(*cell), function, 0, top->base};
            top++;
        } else {
            if (gap || top == bottom ||
                !(tag == CELL_TAG(CELL_RETURN)
                      ? !top->chain
                      : tag == CELL_TAG(CELL_EXIT) && top->function == function))
                break;
            top--;
        }
        time_ns = MAX(time_ns, cell_ns);
        *event = (struct event){time_ns, time_ns - paused_ns, function, calls, handle};
        handle = 0;
        if (values && task->fetched.groups.count) {
            event->function = top[!calls].function;
            fetched_attach(&task->fetched, values, event);
        }
        event++;
    }

    if (handle) { // That cell was not plain after all.
        VEC_PUSH(&task->blobs.retired, handle);
        fetched_add(&task->fetched, cell[-1]);
    }
    stack->frames.count = top + !is_empty - bottom;
    if (is_empty) {
        memmove(bottom, bottom + 1, stack->frames.count * sizeof *bottom);
        stack->starts_on_own = true;
    }
    stack->events.count = event - stack->events.items;
    stack->time_ns = time_ns;
    stack->run_ns = time_ns - paused_ns;
    return cell - cells;
}

size_t task_take(struct task *task, const struct cell *cells, size_t count, bool in_order)
{
    struct pipeline *pipeline = task->pipeline;
    const struct interpreter values = {&pipeline->probes, &pipeline->catalog, &task->commons->space,
                                       &task->blobs};
    event_vec *events = &task->stack.events;
    fit_shutter(task);
    size_t taken = 0;
    for (; taken < count; taken++) {
        if (task->fetched.groups.count || pipeline->probes.extent.size_bytes)
            taken += take_plain(task, cells + taken, count - taken, &values);
        else
            taken += take_plain(task, cells + taken, count - taken, NULL);
        size_t first = events->count;
        if (taken == count || !take_one(task, cells[taken], in_order))
            break;
        for (; task->fetched.groups.count && first < events->count; first++)
            if (events->items[first].kind <= EVENT_ENTER)
                fetched_attach(&task->fetched, &values, &events->items[first]);
    }
    if (taken)
        task->leaving = cell_kind(cells[taken - 1]) == CELL_LEAVING;
    pass_on(task);
    return taken;
}

void task_restate(struct task *task, bool opens)
{
    struct stack *stack = &task->stack;
    VEC_EACH(frame, &stack->frames)
        VEC_PUSH(&stack->events, {stack->time_ns, stack->run_ns, frame->function,
                                  opens ? EVENT_CARRY : EVENT_CUT, 0});
    pass_on(task);
}

void task_flush(struct task *task)
{
    pass_on(task); // Another thread may have taken a coroutine from this one.
    encoder_flush(&task->encoder);
    vec_fini(&task->stack.events);
    if (task->pipeline->sums_are_due)
        write_tallies(task);
}

void task_finish(struct task *task, uint64_t end_ns)
{
    fit_shutter(task);
    take_waits(task, end_ns, end_ns);
    stop_following(task);
    task->pipeline->has_uncounted_ends |=
        task->pipeline->meters.events.count && task->stack.frames.count && !task->leaving;
    advance(&task->stack, end_ns, 0);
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

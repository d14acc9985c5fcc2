#include "record/thread.h"

#include "record/decode/allocations.h"
#include "record/decode/fast_path.h"
#include "record/decode/waits.h"
#include "record/pipeline/pipeline.h"
#include "record/sample/sampler.h"

struct thread *thread_new(struct pipeline *pipeline, struct process_state *state, uint32_t process,
                          uint32_t tid)
{
    struct thread *thread = NEW(struct thread);
    thread->pipeline = pipeline;
    thread->process = process;
    thread->tid = tid;
    thread->state = state;
    stack_init(&thread->stack, &state->stacks);
    return thread;
}

static void write_thread(struct thread *thread)
{
    writer_record(&thread->pipeline->writer, RECORD_THREAD, thread->encoder.info.thread,
                  &(struct thread_record){thread->process, thread->tid, thread->name});
}

void thread_set_name(struct thread *thread, const char name[THREAD_NAME_BYTES])
{
    if (strncmp(thread->name, name, THREAD_NAME_BYTES - 1) == 0)
        return;
    memcpy(thread->name, name, THREAD_NAME_BYTES - 1);
    if (thread->encoder.writer)
        write_thread(thread);
}

uint32_t thread_register(struct thread *thread)
{
    if (!thread->encoder.writer) {
        encoder_init(&thread->encoder, &thread->pipeline->writer, ++thread->pipeline->thread_count);
        thread->encoder.payloads = &thread->payloads;
        write_thread(thread);
    }
    return thread->encoder.info.thread;
}

struct extent thread_add_arc_table(struct thread *thread, uint32_t bits)
{
    struct pipeline *pipeline = thread->pipeline;
    thread->arc_counts.is_sampled = pipeline->sampler;
    if (!thread->arc_counts.thread)
        thread->arc_counts.thread = pipeline->sampler
                                        ? sampler_register(pipeline->sampler, thread->tid)
                                        : thread_register(thread);
    return arc_counts_add(&thread->arc_counts, pipeline->code_map.shm, bits);
}

static void write_arc_counts(struct thread *thread)
{
    struct pipeline *pipeline = thread->pipeline;
    pipeline->garbled_count +=
        !arc_counts_write(&thread->arc_counts, &pipeline->code_map, &pipeline->tailcalls);
}

void thread_set_counter(struct thread *thread, size_t counter, uint64_t value)
{
    struct stack *stack = &thread->stack;
    if (value > thread->counter_values[counter])
        VEC_PUSH(&stack->events, event_mark(stack->time_ns, stack->run_ns, EVENT_COUNTER + counter,
                                            thread->counter_values[counter] = value));
}

static void take_counter_value(struct thread *thread, struct raw_event raw)
{
    size_t counter = raw.body >> RAW_COUNTER_BITS;
    uint64_t number = raw.body % (1ULL << RAW_COUNTER_BITS);
    if (counter >= thread->pipeline->perf_counters.events.count)
        return;
    bool lost = raw_kind(raw) == RAW_COUNTER_LOST;
    if (lost)
        thread->pipeline->loss_causes[counter] = (uint8_t)number;
    thread_set_counter(thread, counter, lost ? COUNTER_LOST : number);
}

static void take_notice(struct thread *thread, struct raw_event raw)
{
    switch (raw_kind(raw)) {
    case RAW_STACK:
        thread->stack.own_top = raw_return_slot(raw);
        break;
    case RAW_NAME:
        thread->name_start = raw.body;
        break;
    case RAW_NAME_TAIL:
        thread_set_name(thread, (const char *)(uint64_t[]){thread->name_start, raw.body});
        break;
    case RAW_THREAD_END:
        stack_finish(&thread->stack);
        break;
    case RAW_LEAVING:
        thread->leaves_by_exec = raw.body;
        break;
    case RAW_TOGGLE:
        thread->pipeline->wants_snapshot |= raw.body == TOGGLE_SNAPSHOT;
        if (thread->has_toggle_filter && raw.body <= TOGGLE_FINISH) {
            conveyor_pass_on(thread); // Its events so far may have turns of their own.
            toggles_add(&thread->pipeline->toggles, raw.body, thread->stack.time_ns);
        }
        break;
    case RAW_ALLOCATED ... RAW_REMAPPED:
        allocations_take(thread, raw);
        break;
    default:
        break;
    }
}

// Takes any one raw event. Returns false if it is for the caller of thread_take().
static bool take_one(struct thread *thread, struct raw_event raw, bool in_order)
{
    struct pipeline *pipeline = thread->pipeline;
    enum raw_kind kind = raw_kind(raw);
    bool has_slot = kind <= RAW_INHERIT;
    if (kind >= RAW_KIND_COUNT ||
        (has_slot && raw_function(raw) >= pipeline->code_map.functions.count)) {
        pipeline->garbled_count++;
        return true;
    }
    if (kind == RAW_THREAD ||
        (has_slot && !in_order && !stack_owns(&thread->stack, raw_return_slot(raw))))
        return false;
    if (kind >= RAW_COUNTER) {
        take_counter_value(thread, raw);
        return true;
    }
    if (kind == RAW_VALUE) {
        pending_args_add(&thread->pending, raw);
        return true;
    }
    uint64_t time_ns = clock_raw_ns(&pipeline->clock, raw.head);
    uint64_t paused_ns = kind == RAW_PAUSE ? clock_scale(raw.body, pipeline->clock.long_rate) : 0;
    waits_take(thread, time_ns, time_ns - MIN(paused_ns, time_ns));
    stack_advance(&thread->stack, time_ns, paused_ns);
    if (has_slot)
        stack_apply(&thread->stack, kind, raw_return_slot(raw), raw_function(raw));
    else
        take_notice(thread, raw);
    return true;
}

size_t thread_take(struct thread *thread, const struct raw_event *raw_events, size_t count,
                   bool in_order)
{
    struct pipeline *pipeline = thread->pipeline;
    const struct interpreter values = {&pipeline->fetch_lists, &pipeline->code_map,
                                       &thread->state->maps, &thread->payloads};
    event_vec *events = &thread->stack.events;
    conveyor_fit_toggle_filter(thread);
    size_t taken = 0;
    for (; taken < count; taken++) {
        if (thread->pending.groups.count || pipeline->fetch_lists.extent.size_bytes)
            taken += fast_path_take(thread, raw_events + taken, count - taken, &values);
        else
            taken += fast_path_take(thread, raw_events + taken, count - taken, NULL);
        size_t first = events->count;
        if (taken == count || !take_one(thread, raw_events[taken], in_order))
            break;
        for (; thread->pending.groups.count && first < events->count; first++)
            if (events->items[first].kind <= EVENT_ENTER)
                pending_args_attach(&thread->pending, &values, &events->items[first]);
    }
    if (taken)
        thread->leaving = raw_kind(raw_events[taken - 1]) == RAW_LEAVING;
    conveyor_pass_on(thread);
    return taken;
}

void thread_restate(struct thread *thread, bool opens)
{
    struct stack *stack = &thread->stack;
    uint64_t now_ns =
        thread->pipeline->clock.previous.ns; // Everything before this has been drained.
    conveyor_fit_toggle_filter(thread);
    waits_take(thread, now_ns, now_ns);
    stack_advance(stack, now_ns, 0);
    VEC_EACH(frame, &stack->frames)
        VEC_PUSH(&stack->events, event_at(stack->time_ns, stack->run_ns,
                                          opens ? EVENT_CARRY : EVENT_CUT, frame->function));
    conveyor_pass_on(thread);
}

void thread_flush(struct thread *thread)
{
    conveyor_pass_on(thread); // Another thread may have taken a coroutine from this one.
    encoder_flush(&thread->encoder);
    vec_fini(&thread->stack.events);
    if (thread->pipeline->sums_are_due)
        write_arc_counts(thread);
}

void thread_finish(struct thread *thread, uint64_t end_ns)
{
    conveyor_fit_toggle_filter(thread);
    waits_take(thread, end_ns, end_ns);
    waits_stop(thread);
    thread->pipeline->has_uncounted_ends |= thread->pipeline->perf_counters.events.count &&
                                            thread->stack.frames.count && !thread->leaving;
    stack_advance(&thread->stack, end_ns, 0);
    stack_finish(&thread->stack);
    thread_flush(thread);
    write_arc_counts(thread);
    arc_counts_fini(&thread->arc_counts, thread->pipeline->code_map.shm);
    vec_fini(&thread->stopwatches.open);
    stack_fini(&thread->stack);
    if (thread->sums)
        summary_end_thread(&thread->pipeline->summary, thread->sums, &thread->pipeline->writer,
                           &thread->pipeline->thread_count);
    vec_fini(&thread->slow_from_ns);
    pending_args_fini(&thread->pending);
    payloads_fini(&thread->payloads);
    vec_fini(&thread->toggle_filter.open);
    filter_fini(&thread->filter);
    encoder_fini(&thread->encoder);
    free(thread);
}

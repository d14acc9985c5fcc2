#include "record/decode/thread_decoder.h"

#include "record/decode/allocations.h"
#include "record/decode/fast_path.h"
#include "record/decode/followed.h"
#include "record/decode/readings.h"
#include "record/decode/waits.h"

void thread_decoder_init(struct thread_decoder *decoder, struct drain_context *context,
                         struct process_state *process, struct thread_info *info)
{
    *decoder = (struct thread_decoder){.context = context, .process = process, .info = info};
    process->stacks.originals = &context->code->map.originals;
    stack_init(&decoder->stack, &process->stacks);
    followed_init(decoder);
}

void thread_decoder_fini(struct thread_decoder *decoder)
{
    arc_counts_fini(&decoder->arc_counts, decoder->context->code->map.shm);
    stack_fini(&decoder->stack);
    pending_args_fini(&decoder->pending);
    payloads_fini(&decoder->payloads);
    waiter_fini(&decoder->waiter);
}

static void take_notice(struct thread_decoder *decoder, struct raw_event raw)
{
    switch (raw_kind(raw)) {
    case RAW_STACK:
        decoder->stack.own_top = raw_return_slot(raw);
        break;
    case RAW_NAME:
        decoder->name_start = raw.body;
        break;
    case RAW_NAME_TAIL:
        registry_name_thread(decoder->context->registry, decoder->info,
                             (const char *)(uint64_t[]){decoder->name_start, raw.body});
        break;
    case RAW_THREAD_END:
        decoder->stack.has_ended = true;
        stack_finish(&decoder->stack);
        break;
    case RAW_LEAVING:
        decoder->leaves_by_exec = raw.body;
        break;
    case RAW_ALLOCATED ... RAW_REMAPPED:
        allocations_take(decoder, raw);
        break;
    default:
        break;
    }
}

// The stack's clocks leave out only what lies between two raw events, and so miss a thread's
// setting up. Before the run's first call, nothing that is traced can be waiting. With --waits, the
// first thread is registered by then.
static void count_pause(struct thread_decoder *decoder, uint64_t end_ns, uint64_t paused_ns)
{
    struct drain_context *context = decoder->context;
    if (context->registry->thread_count > !!context->joiner || decoder->stack.frames.count)
        context->all_paused_ns += MIN(paused_ns, end_ns - MIN(decoder->pause_end_ns, end_ns));
    decoder->pause_end_ns = end_ns;
}

// Takes any one raw event, unless it is one to stop before.
static bool take_one(struct thread_decoder *decoder, struct raw_event raw, bool in_order)
{
    struct drain_context *context = decoder->context;
    LOCKED(context->registry->writer);
    enum raw_kind kind = raw_kind(raw);
    bool has_slot = kind <= RAW_INHERIT;
    if (kind >= RAW_KIND_COUNT ||
        (has_slot && raw_function(raw) >= context->code->map.functions.count)) {
        context->garbled_count++;
        return true;
    }
    if (kind == RAW_THREAD ||
        (has_slot && !in_order && !stack_owns(&decoder->stack, raw_return_slot(raw))))
        return false;
    if (kind >= RAW_COUNTER) {
        readings_take_value(decoder, raw);
        return true;
    }
    if (kind == RAW_VALUE) {
        pending_args_add(&decoder->pending, raw);
        return true;
    }
    if (kind == RAW_UNTIMED) { // The clocks stay, so that all of its time is its caller's.
        stack_apply(&decoder->stack, kind, raw_return_slot(raw), raw_function(raw));
        return true;
    }
    uint64_t time_ns = clock_raw_ns(&context->clock, raw.head);
    uint64_t paused_ns = kind == RAW_PAUSE ? clock_scale(raw.body, context->clock.long_rate) : 0;
    if (context->joiner) {
        waits_take(decoder, time_ns, time_ns - MIN(paused_ns, time_ns));
        followed_advance(decoder, time_ns, paused_ns);
    }
    if (context->ticker) {
        if (paused_ns)
            paused_ns =
                time_ns - ticker_round_ns(context->ticker, time_ns - MIN(paused_ns, time_ns));
        if (!decoder->tick.start_ns ||
            (raw.head - decoder->tick.start) >> RAW_TICKS_SHIFT > decoder->tick.ticks)
            decoder->tick = ticker_span(context->ticker, &context->clock, raw.head);
        paused_ns -= MIN(paused_ns, time_ns - MIN(decoder->tick.start_ns, time_ns));
        time_ns = decoder->tick.start_ns;
    }
    if (paused_ns)
        count_pause(decoder, time_ns, paused_ns);
    waits_take(decoder, time_ns, time_ns - MIN(paused_ns, time_ns));
    stack_advance(&decoder->stack, time_ns, paused_ns);
    if (has_slot)
        stack_apply(&decoder->stack, kind, raw_return_slot(raw), raw_function(raw));
    else
        take_notice(decoder, raw);
    followed_take(decoder, raw);
    return true;
}

static size_t take_without_readings(struct thread_decoder *decoder,
                                    const struct raw_event *raw_events, size_t count, bool in_order)
{
    struct code *code = decoder->context->code;
    const struct interpreter values = {.fetch_lists = &code->fetch_lists,
                                       .code_map = &code->map,
                                       .maps = &decoder->process->maps,
                                       .payloads = &decoder->payloads};
    event_vec *events = &decoder->stack.events;
    size_t taken = 0;
    do {
        taken += followed_take_run(decoder, raw_events + taken, count - taken);
        if (taken == count)
            break;
        if (decoder->pending.groups.count || decoder->context->config->has_values)
            taken += fast_path_take(decoder, raw_events + taken, count - taken, &values);
        else
            taken += fast_path_take(decoder, raw_events + taken, count - taken, NULL);
        size_t first = events->count;
        if (taken == count || !take_one(decoder, raw_events[taken], in_order))
            break;
        for (; decoder->pending.groups.count && first < events->count; first++)
            if (events->items[first].kind <= EVENT_ENTER)
                pending_args_attach(&decoder->pending, &values, &events->items[first]);
    } while (raw_kind(raw_events[taken++]) != RAW_TOGGLE);
    if (taken)
        decoder->leaving = raw_kind(raw_events[taken - 1]) == RAW_LEAVING;
    return taken;
}

size_t thread_decoder_take(struct thread_decoder *decoder, const struct raw_event *raw_events,
                           const volatile uint64_t *readings, size_t count, bool in_order)
{
    size_t reading_count = decoder->context->code->map.shm->settings.reading_count;
    if (!reading_count)
        return take_without_readings(decoder, raw_events, count, in_order);
    size_t taken = 0;
    do {
        struct raw_event raw = raw_events[taken];
        if (raw_reading_point(raw) < READING_POINT_COUNT) {
            readings_take(decoder, raw_reading_point(raw), readings + taken * reading_count);
            raw.head = (raw.head & ~(uint64_t)RAW_STAMP_MASK) | RAW_STAMP;
        }
        if (!take_without_readings(decoder, &raw, 1, in_order))
            break;
    } while (raw_kind(raw_events[taken++]) != RAW_TOGGLE && taken < count);
    return taken;
}

void thread_decoder_restate(struct thread_decoder *decoder, bool opens)
{
    struct stack *stack = &decoder->stack;
    uint64_t now_ns = drain_context_now(decoder->context);
    waits_cut(decoder, now_ns);
    stack_advance(stack, now_ns, 0);
    VEC_EACH(frame, &stack->frames)
        VEC_PUSH(&stack->events, event_at(stack->time_ns, stack->run_ns,
                                          opens ? EVENT_CARRY : EVENT_CUT, frame->function));
}

void thread_decoder_finish(struct thread_decoder *decoder, uint64_t end_ns)
{
    struct drain_context *context = decoder->context;
    waits_finish(decoder, end_ns);
    context->text_count += decoder->pending.text_count;
    context->has_uncounted_ends |= context->config->perf_counters.events.count &&
                                   decoder->stack.frames.count && !decoder->leaving;
    stack_advance(&decoder->stack, end_ns, 0);
    stack_finish(&decoder->stack);
}

#include "record/decode/followed.h"

#include <errno.h>
#include <string.h>

#include "record/decode/waits.h"
#include "record/shm/raw_event.h"
#include "record/waits/wakers.h"
#include "trace/wire.h"

void followed_init(struct thread_decoder *decoder)
{
    struct drain_context *context = decoder->context;
    if (context->joiner)
        waiter_init(&decoder->waiter, context->joiner, &decoder->process->waits, decoder->info);
}

void followed_advance(struct thread_decoder *decoder, uint64_t time_ns, uint64_t paused_ns)
{
    struct waiter *waiter = &decoder->waiter;
    if (!waiter->start_ns)
        waiter->start_ns = waiter->time_ns = time_ns;
    waiter->paused_ns += MIN(paused_ns, time_ns - MIN(waiter->time_ns, time_ns));
    waiter->time_ns = MAX(waiter->time_ns, time_ns);
}

static size_t padded(size_t size)
{
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

// False if the words are garbage.
static bool read_report(struct pending_args *pending, struct report *report)
{
    size_t size = 0;
    const char *bytes = pending_args_take(pending, REPORT_LABEL, &size);
    if (size < REPORT_HEAD_BYTES)
        return false;
    memcpy(report, bytes, REPORT_HEAD_BYTES);
    size_t site_bytes = report->site_count * sizeof *report->sites;
    size_t text_start = padded(REPORT_HEAD_BYTES + site_bytes);
    if (report->kind > REPORT_THREAD || report->call >= FOLLOWED_CALL_COUNT ||
        report->site_count > MOST_SITES || report->text_bytes > REPORT_TEXT_BYTES ||
        report->own_address_bytes > report->text_bytes ||
        size != text_start + padded(report->text_bytes))
        return false;
    memcpy(report->sites, bytes + REPORT_HEAD_BYTES, site_bytes);
    memcpy(report->text, bytes + text_start, report->text_bytes);
    return true;
}

// The values of the event that has just been made.
static byte_vec *add_values(struct thread_decoder *decoder)
{
    uint32_t handle = VEC_LAST(&decoder->stack.events).payload = payloads_add(&decoder->payloads);
    return handle ? &payloads_at(&decoder->payloads, handle)->bytes : NULL;
}

// A hooked function may have jumped to it, so it stands a word below its slot.
static uint64_t frame_slot(uint64_t slot)
{
    return raw_return_slot((struct raw_event){.body = raw_place(slot, 0)}) - sizeof slot;
}

// A wait that a jump or a cancellation has left ends when that is found out.
static void end_abandoned(struct thread_decoder *decoder)
{
    struct waiter *waiter = &decoder->waiter;
    while (waiter->open.count) {
        const struct open_wait *wait = &VEC_LAST(&waiter->open);
        if (wait->depth < decoder->stack.frames.count &&
            decoder->stack.frames.items[wait->depth].slot == frame_slot(wait->slot))
            return;
        wakers_end(waiter, &(struct report){.number = -ECANCELED});
    }
}

static void begin(struct thread_decoder *decoder, const struct report *report)
{
    struct waiter *waiter = &decoder->waiter;
    struct stack *stack = &decoder->stack;
    stack_apply(stack, RAW_CALL, frame_slot(report->slot),
                call_paths_call_from(waiter->joiner->paths, report));
    size_t depth = --stack->frames.count; // What it has cut must not be mistaken for it.
    end_abandoned(decoder);
    uint32_t hooked = thread_decoder_path(decoder);
    stack->frames.count++;
    struct open_wait *wait = wakers_begin(waiter, report, hooked);
    wait->depth = depth;
    stack->frames.items[depth].path = wait->path;
    byte_vec *values = add_values(decoder);
    if (values)
        put_varint(values, wait->object);
}

// One that began before recording did is not known.
static void end(struct thread_decoder *decoder, const struct report *report)
{
    struct waiter *waiter = &decoder->waiter;
    size_t count = waiter->open.count;
    while (count && waiter->open.items[count - 1].slot != report->slot)
        count--;
    if (!count)
        return;
    while (waiter->open.count > count)
        wakers_end(waiter, &(struct report){.number = -ECANCELED});
    struct wait_result result = wakers_end(waiter, report);
    stack_apply(&decoder->stack, RAW_RETURN, frame_slot(report->slot), 0);
    const event_vec *events = &decoder->stack.events;
    byte_vec *values =
        events->count && VEC_LAST(events).kind == EVENT_RETURN ? add_values(decoder) : NULL;
    if (values)
        wait_result_put(values, &result);
}

static enum wait_step step_of(struct raw_event raw)
{
    return (raw.body >> RAW_FUNCTION_BITS) % (1 << WAIT_STEP_BITS);
}

static uint64_t address_of(struct raw_event raw)
{
    return (raw.body >> (RAW_FUNCTION_BITS + WAIT_STEP_BITS)) * sizeof(uint64_t);
}

static void take_step(struct thread_decoder *decoder, struct raw_event raw)
{
    enum wait_step step = step_of(raw);
    struct report report;
    if (step != STEP_REPORTED)
        wakers_step(&decoder->waiter, step, address_of(raw), raw_function(raw),
                    thread_decoder_path(decoder));
    else if (!read_report(&decoder->pending, &report))
        decoder->context->garbled_count++;
    else if (report.kind == REPORT_BEGIN)
        begin(decoder, &report);
    else if (report.kind == REPORT_END)
        end(decoder, &report);
    else
        wakers_take(&decoder->waiter, &report, thread_decoder_path(decoder));
}

void followed_take(struct thread_decoder *decoder, struct raw_event raw)
{
    if (!decoder->waiter.joiner)
        return;
    end_abandoned(decoder);
    enum raw_kind kind = raw_kind(raw);
    if (kind == RAW_WAIT)
        take_step(decoder, raw);
    else if (kind == RAW_THREAD_END || (kind == RAW_LEAVING && !raw.body))
        wakers_exit(&decoder->waiter, kind == RAW_LEAVING, thread_decoder_path(decoder));
    else if (decoder->stack.frames.count == 1)
        thread_decoder_path(decoder); // It may be the start function.
}

static bool is_step(struct raw_event raw, enum wait_step step)
{
    return (raw.head & RAW_TAG_MASK) == RAW_TAG(RAW_WAIT) && step_of(raw) == step;
}

static bool has_switched(const struct thread_decoder *decoder)
{
    return switches_next(&decoder->switches) || decoder->switches.overflowed;
}

// Takes a lock's acquisition and its release as one, if they come next.
static bool take_pair(struct thread_decoder *decoder, const struct raw_event *raw, size_t count)
{
    if (count < 2 || !is_step(raw[0], STEP_LOCKED) || !is_step(raw[1], STEP_RELEASED) ||
        address_of(raw[0]) != address_of(raw[1]) || has_switched(decoder))
        return false;
    const struct clock *clock = &decoder->context->clock;
    followed_advance(decoder, clock_raw_ns(clock, raw[0].head), 0);
    uint64_t end_ns = MAX(clock_raw_ns(clock, raw[1].head), decoder->waiter.time_ns);
    if (!wakers_hold(&decoder->waiter, address_of(raw[1]), end_ns, raw_function(raw[1]),
                     thread_decoder_path(decoder)))
        return false;
    stack_advance(&decoder->stack, decoder->waiter.time_ns = end_ns, 0);
    return true;
}

size_t followed_take_run(struct thread_decoder *decoder, const struct raw_event *raw_events,
                         size_t count)
{
    struct drain_context *context = decoder->context;
    size_t taken = 0;
    for (; decoder->waiter.start_ns && !context->ticker && taken < count; taken++) {
        struct raw_event raw = raw_events[taken];
        if ((raw.head & RAW_TAG_MASK) == RAW_TAG(RAW_VALUE) &&
            raw.head >> RAW_TICKS_SHIFT >> 1 == REPORT_LABEL >> 1) {
            pending_args_add(&decoder->pending, raw);
            continue;
        }
        if ((raw.head & RAW_TAG_MASK) != RAW_TAG(RAW_WAIT))
            break;
        if (take_pair(decoder, raw_events + taken, count - taken)) {
            taken++;
            continue;
        }
        uint64_t time_ns = clock_raw_ns(&context->clock, raw.head);
        if (has_switched(decoder))
            waits_take(decoder, time_ns, time_ns);
        followed_advance(decoder, time_ns, 0);
        stack_advance(&decoder->stack, time_ns, 0);
        take_step(decoder, raw);
    }
    return taken;
}

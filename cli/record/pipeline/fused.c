// The loop keeps the top of the stack in a window, as the bodies of the raw events that opened each
// frame. The decoder's frames and the encoder's stack are brought up to date when it stops:
//
//   window:  [ bottom ... lowest | ... top ]     frames above `lowest` are new
//
// The program may be writing over the ring, so each word is read once, and checked.
#include "record/pipeline/fused.h"

enum {
    MOST_EVENTS = 2048,
    NESTING_FRAMES = 256, // Tail calls go no higher in the window, to stay within their limit.
    LOADED_FRAMES = 8,
    NEAR_WORDS = SLOT_NEAR_BYTES / 8,
    LONGEST_VALUE_BYTES = 1 + VARINT_MOST_BYTES,
};

struct window {
    uint64_t *top;
    uint64_t *lowest;
    size_t first; // The depth of the frame at the bottom, which stays.
    uint64_t places[LOADED_FRAMES + MOST_EVENTS];
};

static void load_window(struct window *window, const struct stack *stack)
{
    size_t depth = stack->frames.count;
    window->first = MAX(VEC_LAST(&stack->frames).base, depth - MIN(depth, LOADED_FRAMES));
    for (size_t i = window->first; i < depth; i++)
        window->places[i - window->first] =
            raw_place(stack->frames.items[i].slot, stack->frames.items[i].function);
    window->top = window->lowest = window->places + (depth - 1 - window->first);
}

static void store_window(const struct window *window, struct stack *stack, struct encoder *encoder,
                         const uint32_t *trace_ids)
{
    size_t depth = window->first + (window->lowest - window->places) + 1;
    stack->frames.count = encoder->stack.count = depth;
    encoder->lowest_depth = MIN(encoder->lowest_depth, depth);
    for (const uint64_t *place = window->lowest + 1; place <= window->top; place++) {
        struct raw_event raw = {.body = *place};
        struct frame below = VEC_LAST(&stack->frames);
        VEC_PUSH(&stack->frames, {.slot = raw_return_slot(raw),
                                  .function = raw_function(raw),
                                  .chain = below.slot == raw_return_slot(raw) ? below.chain + 1 : 0,
                                  .base = below.base});
        VEC_PUSH(&encoder->stack, trace_ids[raw_function(raw)]);
    }
}

// Where the loop stands.
struct position {
    const volatile struct raw_event *raw;
    uint16_t *op;
    uint8_t *delta;
    uint8_t *value;
    uint64_t *top;
    uint64_t stamp;   // The latest raw event's head, without its tag.
    uint32_t part_ns; // What its time has after the point, times 2^32.
    size_t value_count;
};

// It stays the same while the loop runs.
struct fusing {
    struct window *window;
    struct clock_span span;
    uint64_t brief_ticks; // A gap below this needs no look at the span, and no operand.
    const volatile struct raw_event *end;
    const uint16_t *ops_by_function;
    uint64_t function_count;
    const struct lone_integer *lone_integers; // By function too.
    uint64_t lone_count;
    byte_vec *operands;
};

#define INLINE static inline __attribute__((always_inline))

INLINE void put_op(struct position *at, uint16_t op, uint8_t delta_ns)
{
    *at->op++ = op;
    *at->delta++ = delta_ns;
}

INLINE bool open_call(const struct fusing *fusing, struct position *at, uint64_t body,
                      uint8_t delta_ns)
{
    uint64_t function = body & RAW_FUNCTION_MASK;
    uint16_t op = function < fusing->function_count
                      ? __atomic_load_n(&fusing->ops_by_function[function], __ATOMIC_RELAXED)
                      : 0;
    if (!op)
        return false;
    *++at->top = body;
    put_op(at, op, delta_ns);
    return true;
}

INLINE bool close_call(const struct fusing *fusing, struct position *at, uint8_t delta_ns)
{
    if (__builtin_expect(at->top == fusing->window->lowest, 0)) {
        if (at->top == fusing->window->places)
            return false;
        fusing->window->lowest--;
    }
    at->top--;
    put_op(at, OP_RETURN, delta_ns);
    return true;
}

// False if it is not taken, or only in part.
INLINE bool take_event(const struct fusing *fusing, struct position *at, uint32_t tag,
                       uint64_t body, uint8_t delta_ns)
{
    uint64_t slot = *at->top & ~(uint64_t)RAW_FUNCTION_MASK;
    if (tag == RAW_TAG(RAW_CALL))
        return slot - body - 1 < (uint64_t)NEAR_WORDS << RAW_FUNCTION_BITS &&
               open_call(fusing, at, body, delta_ns);
    if (tag == RAW_TAG(RAW_RETURN)) { // It ends the tail calls in its slot too.
        if (slot != body || !close_call(fusing, at, delta_ns))
            return false;
        while (__builtin_expect(*at->top - body <= RAW_FUNCTION_MASK, 0))
            if (!close_call(fusing, at, 0))
                return false;
        return true;
    }
    if (tag == RAW_TAG(RAW_EXIT))
        return *at->top == body && close_call(fusing, at, delta_ns);
    return tag == RAW_TAG(RAW_NEST) && body - slot <= RAW_FUNCTION_MASK &&
           at->top < &fusing->window->places[NESTING_FRAMES] &&
           open_call(fusing, at, body, delta_ns);
}

// Its form is FORM_UNKNOWN unless a raw event is all the arguments of the call `next`.
INLINE struct lone_integer lone_integer_for(const struct fusing *fusing, uint64_t head,
                                            uint64_t next)
{
    uint32_t function = next & RAW_FUNCTION_MASK;
    return head >> RAW_TICKS_SHIFT == value_label(function, false, true) &&
                   function < fusing->lone_count
               ? fusing->lone_integers[function]
               : (struct lone_integer){0};
}

INLINE void put_lone_integer(struct position *at, struct lone_integer lone, uint64_t word)
{
    uint64_t number = pending_args_cut(word, lone.size_bits, lone.form);
    number = lone.form == FORM_SIGNED ? zigzag(number) : number;
    uint8_t *end = varint_write(at->value + 1, number);
    *at->value = end - at->value - 1; // The block's size.
    at->value = end;
    put_op(at, OP_VALUES, 0);
    at->value_count++;
}

// There is room for two ops for each raw event, and one for each frame that is loaded. The time
// that passes is the sum of the deltas, and of `*escaped_ns`.
INLINE struct position run(struct fusing fusing, struct position at, uint64_t *escaped_ns,
                           bool with_values)
{
    for (; at.raw < fusing.end; at.raw++) {
        uint64_t head = at.raw->head;
        uint64_t body = at.raw->body;
        uint64_t word = body;
        struct lone_integer lone = {0};
        if (with_values && (head & RAW_TAG_MASK) == RAW_TAG(RAW_VALUE) && at.raw + 1 < fusing.end) {
            lone = lone_integer_for(&fusing, head, body = at.raw[1].body);
            head = at.raw[1].head;
            if (!lone.form || (head & RAW_TAG_MASK) != RAW_TAG(RAW_CALL))
                break;
        }
        uint64_t ticks = (head - at.stamp) >> RAW_TICKS_SHIFT;
        uint64_t scaled = at.part_ns + ticks * fusing.span.rate;
        uint64_t delta_ns = scaled >> 32;
        uint16_t *op = at.op;
        bool is_taken;
        if (__builtin_expect(ticks < fusing.brief_ticks, 1)) {
            is_taken = take_event(&fusing, &at, head & RAW_TAG_MASK, body, delta_ns);
        } else {
            uint64_t into_span = (head - fusing.span.start) >> RAW_TICKS_SHIFT;
            if (into_span > fusing.span.ticks || ticks > into_span)
                break;
            is_taken =
                take_event(&fusing, &at, head & RAW_TAG_MASK, body, MIN(delta_ns, DELTA_ESCAPE));
            if (at.op != op && delta_ns >= DELTA_ESCAPE) {
                put_varint(fusing.operands, delta_ns - DELTA_ESCAPE);
                *escaped_ns += delta_ns - DELTA_ESCAPE;
            }
        }
        if (!is_taken)
            break;
        at.stamp += ticks << RAW_TICKS_SHIFT;
        at.part_ns = scaled;
        if (with_values && lone.form) {
            put_lone_integer(&at, lone, word);
            at.raw++;
        }
    }
    return at;
}

__attribute__((noinline)) static struct position run_plain(const struct fusing *fusing,
                                                           struct position at, uint64_t *escaped_ns)
{
    return run(*fusing, at, escaped_ns, false);
}

__attribute__((noinline)) static struct position
run_with_values(const struct fusing *fusing, struct position at, uint64_t *escaped_ns)
{
    return run(*fusing, at, escaped_ns, true);
}

static uint64_t sum_of(const uint8_t *bytes, const uint8_t *end)
{
    enum { STRIDE = 32 }; // A fixed count lets the compiler use vectors.
    uint64_t sum = 0;
    for (; end - bytes >= STRIDE; bytes += STRIDE) {
        uint32_t part = 0;
        for (int i = 0; i < STRIDE; i++)
            part += bytes[i];
        sum += part;
    }
    while (bytes < end)
        sum += *bytes++;
    return sum;
}

// The decoder and the encoder must stand at the same place and time, with nothing in between.
static bool can_fuse(const struct thread_pipeline *pipeline)
{
    const struct thread_decoder *decoder = pipeline->decoder;
    const struct stack *stack = &decoder->stack;
    const struct filter_rules *rules = &decoder->context->code->map.rules;
    const struct sink *sink = &pipeline->sink;
    return !rules->active && !rules->triggers.any.has_snapshot &&
           !pipeline->control->uses_toggles && !pipeline->control->throttle.limit_ns &&
           sink_is_encoding(sink) && stack->frames.count && !stack->events.count &&
           stack->place == PLACE_UNKNOWN && !decoder->pending.groups.count &&
           VEC_LAST(&stack->frames).chain < SLOT_CHAIN_LIMIT - NESTING_FRAMES &&
           sink->encoder.stack.count == stack->frames.count &&
           sink->encoder.info.end_ns == stack->time_ns && sink->encoder.run_ns == stack->run_ns;
}

// Gives how many it took, and how many ops they made.
static size_t take_some(struct thread_pipeline *pipeline,
                        const volatile struct raw_event *raw_events, size_t count, size_t *op_count)
{
    struct thread_decoder *decoder = pipeline->decoder;
    struct stack *stack = &decoder->stack;
    struct encoder *encoder = &pipeline->sink.encoder;
    const struct code *code = decoder->context->code;
    struct clock_span span;
    if (!can_fuse(pipeline) || !thread_decoder_span(decoder, &span))
        return 0;
    span.ticks = MIN(span.ticks, INT64_MAX / (span.rate + 1));
    // Times go on from the latest event's, which must be in the span too.
    uint64_t since_ns = stack->time_ns - MIN(span.start_ns, stack->time_ns);
    uint64_t from =
        span.rate ? MIN(((unsigned __int128)since_ns << 32) / span.rate, span.ticks) : 0;
    if (stack->time_ns < span.start_ns || (!span.rate && since_ns))
        return 0;

    count = MIN(count, MOST_EVENTS);
    count = (encoder_make_room(encoder, 2 * count + LOADED_FRAMES) - LOADED_FRAMES) / 2;

    struct window window;
    load_window(&window, stack);
    byte_vec *ops = &encoder->streams[STREAM_OPS];
    byte_vec *deltas = &encoder->streams[STREAM_DELTAS];
    struct fusing fusing = {.window = &window,
                            .span = span,
                            .brief_ticks =
                                span.rate ? ((DELTA_ESCAPE - 1ULL) << 32) / span.rate : 1,
                            .end = raw_events + count,
                            .ops_by_function = code->map.enter_ops.items,
                            .function_count = code->map.enter_ops.count,
                            .lone_integers = code->fetch_lists.lone_integers.items,
                            .lone_count = code->fetch_lists.lone_integers.count,
                            .operands = &encoder->streams[STREAM_OPERANDS]};
    bool has_values = decoder->context->config->has_values;
    byte_vec *values = &encoder->streams[STREAM_VALUES];
    struct position start = {
        .raw = raw_events,
        .op = (uint16_t *)(ops->items + ops->count),
        .delta = deltas->items + deltas->count,
        .value = has_values ? VEC_RESERVE(values, (count + 1) * LONGEST_VALUE_BYTES) + values->count
                            : NULL,
        .top = window.top,
        .stamp = span.start + (from << RAW_TICKS_SHIFT)};
    uint64_t passed_ns = 0;
    struct position at = (has_values ? run_with_values : run_plain)(&fusing, start, &passed_ns);

    size_t old_depth = stack->frames.count;
    window.top = at.top;
    store_window(&window, stack, encoder, code->map.trace_ids.items);
    *op_count = at.op - start.op;
    ops->count += *op_count * sizeof *at.op;
    deltas->count += *op_count;
    values->count += (uintptr_t)at.value - (uintptr_t)start.value;
    encoder->info.call_count += (*op_count - at.value_count + stack->frames.count - old_depth) / 2;
    encoder->info.function_limit =
        __atomic_load_n(&code->map.written_functions, __ATOMIC_ACQUIRE) + 1;
    stack_advance(stack, stack->time_ns + passed_ns + sum_of(start.delta, at.delta), 0);
    encoder->info.end_ns = stack->time_ns;
    encoder->run_ns = stack->run_ns;
    decoder->leaving &= !*op_count;
    return at.raw - raw_events;
}

size_t fused_take(struct thread_pipeline *pipeline, const volatile struct raw_event *raw_events,
                  size_t count)
{
    size_t taken = 0;
    for (size_t op_count = LOADED_FRAMES; op_count >= LOADED_FRAMES - 1 && taken < count;) {
        op_count = 0; // It also stops at the window's edges, and at the chunk's end.
        taken += take_some(pipeline, raw_events + taken, count - taken, &op_count);
    }
    return taken;
}

// The loop keeps the top of the stack in a window, as the bodies of the raw events that opened each
// frame. The decoder's frames and the encoder's stack are brought up to date when it stops:
//
//   window:  [ bottom ... lowest | ... top ]     frames above `lowest` are new
//
// The program may be writing over the ring, so each word is read once, and checked.
#include "record/pipeline/fused.h"

#include "trace/datum.h"

enum {
    WINDOW_FRAMES = 256,
    LOADED_FRAMES = 8,
    TAG_MASK = UINT16_MAX & ~RAW_LAP_MASK,
    NEAR_WORDS = SLOT_NEAR_BYTES / 8,
};

struct window {
    uint64_t *top;
    uint64_t *lowest;
    size_t first; // The depth of the frame at the bottom, which stays.
    uint64_t places[WINDOW_FRAMES];
};

// What one go of the loop has done.
struct progress_made {
    size_t taken;
    size_t op_count;
    size_t value_count;
    uint64_t time_ns;
};

static uint64_t words_below(uint64_t place, uint64_t body)
{
    return (place >> RAW_FUNCTION_BITS) - (body >> RAW_FUNCTION_BITS);
}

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

static void put_lone_integer(byte_vec *stream, struct lone_integer lone, uint64_t word)
{
    size_t start = stream->count;
    VEC_PUSH(stream, 0);
    datum_put(
        stream, lone.form,
        (struct datum){lone.form, .number = pending_args_cut(word, lone.size_bits, lone.form)});
    stream->items[start] = stream->count - start - 1;
}

// Its form is FORM_UNKNOWN unless a raw event is all the arguments of the call `next`.
static struct lone_integer lone_integer_for(const struct fetch_lists *lists, uint64_t head,
                                            uint64_t next)
{
    uint32_t function = next & RAW_FUNCTION_MASK;
    return head >> RAW_TICKS_SHIFT == value_label(function, false, true) &&
                   function < lists->lone_integers.count
               ? lists->lone_integers.items[function]
               : (struct lone_integer){0};
}

// There is room for two ops for each raw event, and one for each frame that is loaded.
static inline __attribute__((always_inline)) struct progress_made
run(struct thread_pipeline *pipeline, struct window *window, struct clock_span span,
    const volatile struct raw_event *first, size_t count, bool with_values)
{
    const struct code *code = pipeline->decoder->context->code;
    byte_vec *streams = pipeline->sink.encoder.streams;
    uint16_t *const ops = (uint16_t *)(streams[STREAM_OPS].items + streams[STREAM_OPS].count);
    uint8_t *const deltas = streams[STREAM_DELTAS].items + streams[STREAM_DELTAS].count;
    const uint32_t *const trace_ids = code->map.trace_ids.items;
    const uint64_t function_count = code->map.trace_ids.count;
    uint64_t *top = window->top;
    int64_t last_ns = (int64_t)(pipeline->decoder->stack.time_ns - span.start_ns);
    size_t op_count = 0;
    size_t value_count = 0;

    const volatile struct raw_event *raw = first;
    for (const volatile struct raw_event *end = first + count; raw < end; raw++) {
        uint64_t head = raw->head;
        uint64_t body = raw->body;
        uint64_t word = body;
        struct lone_integer lone = {0};
        if (with_values && (head & TAG_MASK) == RAW_TAG(RAW_VALUE) && raw + 1 < end) {
            lone = lone_integer_for(&code->fetch_lists, head, body = raw[1].body);
            head = raw[1].head;
            if (!lone.form || (head & TAG_MASK) != RAW_TAG(RAW_CALL))
                break;
        }
        uint64_t ticks = (head - span.start) >> RAW_TICKS_SHIFT;
        if (ticks > span.ticks)
            break;
        uint32_t tag = head & TAG_MASK;
        if (tag == RAW_TAG(RAW_CALL) || tag == RAW_TAG(RAW_NEST)) {
            uint64_t gap = words_below(*top, body);
            uint64_t function = body & RAW_FUNCTION_MASK;
            if ((tag == RAW_TAG(RAW_CALL) ? gap - 1 >= NEAR_WORDS : gap != 0) ||
                function >= function_count || top == &window->places[WINDOW_FRAMES - 1])
                break;
            uint32_t id = __atomic_load_n(&trace_ids[function], __ATOMIC_RELAXED);
            if (id - 1 >= UINT16_MAX - OP_ENTER)
                break;
            *++top = body;
            ops[op_count] = OP_ENTER + id;
        } else {
            bool returns = tag == RAW_TAG(RAW_RETURN);
            if (returns ? words_below(*top, body) : tag != RAW_TAG(RAW_EXIT) || *top != body)
                break;
            if (__builtin_expect(top == window->lowest, 0)) {
                if (top == window->places)
                    break;
                window->lowest--;
            }
            top--;
            ops[op_count] = OP_RETURN;
            if (__builtin_expect(returns && !words_below(*top, body), 0))
                raw--; // It is also the return of the call that made this tail call.
        }
        int64_t time_ns = (int64_t)(ticks * span.rate >> 32);
        uint64_t delta_ns = time_ns - last_ns;
        if (__builtin_expect(delta_ns >= DELTA_ESCAPE, 0)) {
            bool is_later = time_ns > last_ns;
            if (is_later)
                put_varint(&streams[STREAM_OPERANDS], delta_ns - DELTA_ESCAPE);
            delta_ns = is_later ? DELTA_ESCAPE : 0;
            time_ns = MAX(time_ns, last_ns);
        }
        deltas[op_count++] = delta_ns;
        last_ns = time_ns;
        if (with_values && lone.form) {
            put_lone_integer(&streams[STREAM_VALUES], lone, word);
            ops[op_count] = OP_VALUES;
            deltas[op_count++] = 0;
            value_count++;
            raw++;
        }
    }
    window->top = top;
    return (struct progress_made){.taken = raw - first,
                                  .op_count = op_count,
                                  .value_count = value_count,
                                  .time_ns = span.start_ns + last_ns};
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
           VEC_LAST(&stack->frames).chain < SLOT_CHAIN_LIMIT - WINDOW_FRAMES &&
           sink->encoder.stack.count == stack->frames.count &&
           sink->encoder.info.end_ns == stack->time_ns && sink->encoder.run_ns == stack->run_ns;
}

static struct progress_made take_some(struct thread_pipeline *pipeline,
                                      const volatile struct raw_event *raw_events, size_t count)
{
    struct thread_decoder *decoder = pipeline->decoder;
    struct stack *stack = &decoder->stack;
    struct encoder *encoder = &pipeline->sink.encoder;
    const struct code_map *code_map = &decoder->context->code->map;
    struct clock_span span;
    if (!can_fuse(pipeline) || !thread_decoder_span(decoder, &span))
        return (struct progress_made){0};
    span.ticks = MIN(span.ticks, INT64_MAX / (span.rate + 1));
    count = (encoder_make_room(encoder, 2 * count + LOADED_FRAMES) - LOADED_FRAMES) / 2;

    struct window window;
    load_window(&window, stack);
    struct progress_made made = decoder->context->config->has_values
                                    ? run(pipeline, &window, span, raw_events, count, true)
                                    : run(pipeline, &window, span, raw_events, count, false);
    size_t old_depth = stack->frames.count;
    store_window(&window, stack, encoder, code_map->trace_ids.items);
    encoder->streams[STREAM_OPS].count += made.op_count * sizeof(uint16_t);
    encoder->streams[STREAM_DELTAS].count += made.op_count;
    encoder->info.call_count +=
        (made.op_count - made.value_count + stack->frames.count - old_depth) / 2;
    encoder->info.function_limit =
        __atomic_load_n(&code_map->written_functions, __ATOMIC_ACQUIRE) + 1;
    stack_advance(stack, made.time_ns, 0);
    encoder->info.end_ns = stack->time_ns;
    encoder->run_ns = stack->run_ns;
    decoder->leaving &= !made.taken;
    return made;
}

size_t fused_take(struct thread_pipeline *pipeline, const volatile struct raw_event *raw_events,
                  size_t count)
{
    size_t taken = 0;
    struct progress_made made = {0};
    do { // It also stops at the window's edges, and at the chunk's end.
        made = take_some(pipeline, raw_events + taken, count - taken);
        taken += made.taken;
    } while (made.op_count >= LOADED_FRAMES - 1 && taken < count);
    return taken;
}

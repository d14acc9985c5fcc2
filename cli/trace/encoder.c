#include "trace/encoder.h"

// A stack this shallow is stored whole in every chunk, so that the chunk stands alone.
// In a ring the chunks before it may go, so there it is worth more.
enum { WHOLE_STACK_DEPTH = 256, WHOLE_STACK_DEPTH_IN_RING = 1 << 18 };

enum {
    MOST_OPS_PER_EVENT = 3,
    FULL_VALUES_BYTES = LIMIT_STREAM_BYTES / 4,
    NEAR_FUNCTIONS = UINT16_MAX + 1 - OP_ENTER
};

void encoder_init(struct encoder *encoder, struct writer *writer, uint32_t thread,
                  const struct payloads *payloads)
{
    *encoder = (struct encoder){
        .writer = writer, .kind = CHUNK_EVENTS, .payloads = payloads, .info.thread = thread};
}

void encoder_fini(struct encoder *encoder)
{
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        vec_fini(&encoder->streams[kind]);
    vec_fini(&encoder->stack);
}

static void write_chunk(struct encoder *encoder)
{
    struct chunk_info *info = &encoder->info;
    size_t depth = encoder->stack.count;
    info->op_count = encoder->streams[STREAM_DELTAS].count;
    info->end_depth = depth;
    writer_events(encoder->writer, encoder->kind, info, encoder->streams, encoder->paused_ns);
    encoder->paused_ns = 0;

    *info = (struct chunk_info){
        .start_ns = info->end_ns,
        .end_ns = info->end_ns,
        .thread = info->thread,
        .sequence = info->sequence + 1,
        .function_limit = info->function_limit,
        .depth = depth,
        .kept_depth =
            depth <= (encoder->writer->chunk_buffer ? WHOLE_STACK_DEPTH_IN_RING : WHOLE_STACK_DEPTH)
                ? 0
                : encoder->lowest_depth,
    };
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        encoder->streams[kind].count = 0;
    for (size_t i = info->kept_depth; i < depth; i++)
        put_varint(&encoder->streams[STREAM_STACK], encoder->stack.items[i]);
    encoder->lowest_depth = depth;
}

void encoder_flush(struct encoder *encoder)
{
    if (encoder->streams[STREAM_DELTAS].count)
        write_chunk(encoder);
    for (int kind = STREAM_OPS; kind < STREAM_KIND_COUNT; kind++)
        vec_fini(&encoder->streams[kind]);
}

static void put_op(struct encoder *encoder, uint16_t op, uint64_t delta_ns)
{
    bytes_append(&encoder->streams[STREAM_OPS], &op, sizeof op);
    VEC_PUSH(&encoder->streams[STREAM_DELTAS], MIN(delta_ns, DELTA_ESCAPE));
    if (delta_ns >= DELTA_ESCAPE)
        put_varint(&encoder->streams[STREAM_OPERANDS], delta_ns - DELTA_ESCAPE);
}

void encoder_touch(struct encoder *encoder)
{
    if (encoder->stack.count && !encoder->streams[STREAM_DELTAS].count)
        put_op(encoder, OP_PASS, 0);
}

static void put_count(struct encoder *encoder, unsigned counter, uint64_t growth, uint64_t delta_ns)
{
    put_op(encoder, OP_COUNT, delta_ns);
    put_varint(&encoder->streams[STREAM_COUNTS], counter);
    put_varint(&encoder->streams[STREAM_COUNTS], growth);
}

static void add_mark(struct encoder *encoder, const struct event *mark, uint64_t delta_ns)
{
    uint64_t amount = event_amount(mark);
    if (mark->kind < EVENT_COUNTER) {
        put_op(encoder, OP_PASS, delta_ns - amount);
        put_op(encoder, mark->kind == EVENT_BLOCKED ? OP_BLOCKED : OP_PREEMPTED, amount);
        return;
    }
    uint64_t *value = &encoder->counter_values[mark->kind - EVENT_COUNTER];
    if (amount == *value)
        put_op(encoder, OP_PASS, delta_ns);
    else
        put_count(encoder, mark->kind - EVENT_COUNTER, amount == COUNTER_LOST ? 0 : amount - *value,
                  delta_ns);
    *value = amount;
}

// A reader may start at any chunk, so each says which counters are lost.
static void repeat_losses(struct encoder *encoder)
{
    for (unsigned counter = 0; counter < LIMIT_COUNTERS; counter++)
        if (encoder->counter_values[counter] == COUNTER_LOST)
            put_count(encoder, counter, 0, 0);
}

static inline void put_values(struct encoder *encoder, uint32_t handle)
{
    const byte_vec *bytes = &payloads_at(encoder->payloads, handle)->bytes;
    byte_vec *stream = &encoder->streams[STREAM_VALUES];
    size_t size = bytes->count;
    put_varint(stream, size);
    uint8_t *to = VEC_RESERVE(stream, size) + stream->count;
    stream->count += size;
    for (const uint8_t *from = bytes->items; size--;) // Most are too short for memcpy to pay.
        *(volatile uint8_t *)to++ = *from++;
}

// Adds any one event.
static void add_one(struct encoder *encoder, const struct event *event)
{
    static const uint8_t ops[] = {
        [EVENT_RETURN] = OP_RETURN, [EVENT_ENTER] = OP_ENTER_FAR,       [EVENT_UNWIND] = OP_UNWIND,
        [EVENT_RESUME] = OP_RESUME, [EVENT_UNFINISHED] = OP_UNFINISHED, [EVENT_CUT] = OP_CUT,
        [EVENT_CARRY] = OP_CARRY,
    };
    struct chunk_info *info = &encoder->info;
    uint64_t delta_ns = event->run_ns - encoder->run_ns;
    uint64_t paused_ns = event->time_ns - info->end_ns - delta_ns;
    if (paused_ns)
        put_op(encoder, OP_PAUSE, paused_ns);
    encoder->paused_ns += paused_ns;
    encoder->run_ns = event->run_ns;
    info->end_ns = event->time_ns;
    if (event_is_mark(event->kind)) {
        add_mark(encoder, event, delta_ns);
        return;
    }

    bool opens = event_opens(event->kind);
    bool near = event->kind == EVENT_ENTER && event->function < NEAR_FUNCTIONS;
    put_op(encoder, near ? OP_ENTER + event->function : ops[event->kind], delta_ns);
    if (opens && !near)
        put_varint(&encoder->streams[STREAM_OPERANDS], event->function);
    if (event->kind == EVENT_UNWIND || event->kind == EVENT_RESUME)
        put_varint(&encoder->streams[STREAM_OPERANDS], event->stack_id);
    if (event_values(event)) {
        put_op(encoder, OP_VALUES, 0);
        put_values(encoder, event->payload);
    }

    info->call_count += event->kind == EVENT_ENTER;
    if (opens) {
        info->function_limit = MAX(info->function_limit, event->function + 1);
        VEC_PUSH(&encoder->stack, event->function);
    } else {
        encoder->stack.count--;
        encoder->lowest_depth = MIN(encoder->lowest_depth, encoder->stack.count);
    }
}

// What add_one() would do, for a run of calls and returns that need no operands. Both take one
// path, because a branch between them cannot be predicted. Returns how many it added.
static inline __attribute__((always_inline)) size_t
add_plain(struct encoder *encoder, const struct event *events, size_t count, bool with_values)
{
    byte_vec *op_stream = &encoder->streams[STREAM_OPS];
    byte_vec *delta_stream = &encoder->streams[STREAM_DELTAS];
    size_t room = count << with_values;
    uint16_t *ops = (uint16_t *)(VEC_RESERVE(op_stream, room * sizeof *ops) + op_stream->count);
    uint8_t *deltas = VEC_RESERVE(delta_stream, room) + delta_stream->count;
    uint32_t *stack = VEC_RESERVE(&encoder->stack, count + 1);
    const uint32_t function_limit = MIN(encoder->info.function_limit, NEAR_FUNCTIONS);
    const uint64_t paused_ns = encoder->info.end_ns - encoder->run_ns;
    size_t depth = encoder->stack.count;
    size_t lowest = encoder->lowest_depth;
    uint64_t run_ns = encoder->run_ns;

    size_t added = 0;
    size_t op_count = 0;
    for (; added < count; added++, op_count++) {
        struct event event = events[added];
        uint32_t function = event.function & -(uint32_t)event.kind;
        if (event.kind > EVENT_ENTER || event.run_ns - run_ns >= DELTA_ESCAPE ||
            event.time_ns - event.run_ns != paused_ns || function >= function_limit ||
            (with_values && encoder->streams[STREAM_VALUES].count > FULL_VALUES_BYTES))
            break;
        ops[op_count] = (OP_ENTER + function) & -(uint32_t)event.kind;
        deltas[op_count] = event.run_ns - run_ns;
        run_ns = event.run_ns;
        stack[depth] = function;
        depth += 2 * (size_t)event.kind - 1;
        lowest = MIN(lowest, depth);
        if (with_values && event.payload) {
            ops[++op_count] = OP_VALUES;
            deltas[op_count] = 0;
            put_values(encoder, event.payload);
        }
    }

    op_stream->count += op_count * sizeof *ops;
    delta_stream->count += op_count;
    encoder->info.call_count += (added + depth - encoder->stack.count) / 2;
    encoder->info.end_ns = run_ns + paused_ns;
    encoder->stack.count = depth;
    encoder->lowest_depth = lowest;
    encoder->run_ns = run_ns;
    return added;
}

size_t encoder_make_room(struct encoder *encoder, size_t wanted)
{
    enum { LEAST_ROOM = 512 };
    byte_vec *deltas = &encoder->streams[STREAM_DELTAS];
    if (LIMIT_CHUNK_OPS - deltas->count < LEAST_ROOM ||
        encoder->streams[STREAM_VALUES].count > FULL_VALUES_BYTES)
        write_chunk(encoder);
    if (!deltas->count)
        repeat_losses(encoder);
    size_t room = MIN(wanted, LIMIT_CHUNK_OPS - deltas->count);
    VEC_RESERVE(&encoder->streams[STREAM_OPS], room * sizeof(uint16_t));
    VEC_RESERVE(deltas, room);
    return room;
}

void encoder_add(struct encoder *encoder, const struct event *events, size_t count)
{
    if (count && !encoder->started) {
        encoder->started = true;
        bool is_wait = event_is_mark(events->kind) && events->kind < EVENT_COUNTER;
        uint64_t before_ns = is_wait ? event_amount(events) : 0;
        encoder->info.start_ns = encoder->info.end_ns = events->time_ns - before_ns;
        encoder->run_ns = events->run_ns - before_ns;
    }
    for (size_t at = 0; at < count;) {
        if (!encoder->streams[STREAM_DELTAS].count)
            repeat_losses(encoder);
        size_t room = LIMIT_CHUNK_OPS - encoder->streams[STREAM_DELTAS].count;
        if (room < MOST_OPS_PER_EVENT ||
            encoder->streams[STREAM_VALUES].count > FULL_VALUES_BYTES) {
            write_chunk(encoder);
            continue;
        }
        room -= MOST_OPS_PER_EVENT;
        at += encoder->payloads && encoder->payloads->used_count
                  ? add_plain(encoder, events + at, MIN(count - at, room / 2), true)
                  : add_plain(encoder, events + at, MIN(count - at, room), false);
        if (at < count)
            add_one(encoder, &events[at++]);
    }
}

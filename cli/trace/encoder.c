#include "trace/encoder.h"

// A stack this shallow is stored whole in every chunk, so that the chunk stands alone.
enum { WHOLE_STACK_DEPTH = 256, OPS_PER_EVENT = 2 };

void encoder_init(struct encoder *encoder, struct writer *writer, uint32_t thread)
{
    *encoder = (struct encoder){.writer = writer, .summary.thread = thread};
}

void encoder_fini(struct encoder *encoder)
{
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        vec_fini(&encoder->streams[kind]);
    vec_fini(&encoder->stack);
}

static void write_chunk(struct encoder *encoder)
{
    struct events_summary *summary = &encoder->summary;
    size_t depth = encoder->stack.count;
    summary->op_count = encoder->streams[STREAM_DELTAS].count;
    summary->end_depth = depth;
    writer_events(encoder->writer, summary, encoder->streams);

    *summary = (struct events_summary){
        .start_ns = summary->end_ns,
        .end_ns = summary->end_ns,
        .thread = summary->thread,
        .sequence = summary->sequence + 1,
        .function_limit = summary->function_limit,
        .depth = depth,
        .kept_depth = depth <= WHOLE_STACK_DEPTH ? 0 : encoder->lowest_depth,
    };
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        encoder->streams[kind].count = 0;
    for (size_t i = summary->kept_depth; i < depth; i++)
        put_varint(&encoder->streams[STREAM_STACK], encoder->stack.items[i]);
    encoder->lowest_depth = depth;
}

void encoder_flush(struct encoder *encoder)
{
    if (encoder->streams[STREAM_DELTAS].count)
        write_chunk(encoder);
    vec_fini(&encoder->streams[STREAM_OPS]);
    vec_fini(&encoder->streams[STREAM_DELTAS]);
    vec_fini(&encoder->streams[STREAM_OPERANDS]);
}

// Where the next op goes. Kept apart from the encoder so that it can live in registers.
struct tail {
    uint16_t *op;
    uint8_t *delta;
};

static inline void put_op(struct encoder *encoder, struct tail *tail, unsigned op,
                          uint64_t delta_ns)
{
    *tail->op++ = op;
    *tail->delta++ = MIN(delta_ns, DELTA_ESCAPE);
    if (delta_ns >= DELTA_ESCAPE)
        put_varint(&encoder->streams[STREAM_OPERANDS], delta_ns - DELTA_ESCAPE);
}

static void put_rare(struct encoder *encoder, struct tail *tail, const struct event *event,
                     uint64_t delta_ns)
{
    static const uint8_t ops[] = {
        [EVENT_ENTER] = OP_ENTER_FAR,
        [EVENT_UNWIND] = OP_UNWIND,
        [EVENT_RESUME] = OP_RESUME,
        [EVENT_UNFINISHED] = OP_UNFINISHED,
    };
    put_op(encoder, tail, ops[event->kind], delta_ns);
    if (event_opens(event->kind))
        put_varint(&encoder->streams[STREAM_OPERANDS], event->function);
    if (event->kind == EVENT_UNWIND || event->kind == EVENT_RESUME)
        put_varint(&encoder->streams[STREAM_OPERANDS], event->stack);
}

// Calls and returns take the same path, because a branch between them cannot be predicted.
static void add_to_chunk(struct encoder *encoder, const struct event *events, size_t count)
{
    byte_vec *ops = &encoder->streams[STREAM_OPS];
    byte_vec *deltas = &encoder->streams[STREAM_DELTAS];
    VEC_RESERVE(ops, count * OPS_PER_EVENT * sizeof(uint16_t));
    VEC_RESERVE(deltas, count * OPS_PER_EVENT);
    uint32_t *stack = VEC_RESERVE(&encoder->stack, count + 1);
    struct tail tail = {(uint16_t *)(ops->items + ops->count), deltas->items + deltas->count};
    struct events_summary summary = encoder->summary;
    size_t depth = encoder->stack.count;
    size_t lowest = encoder->lowest_depth;
    uint64_t run_ns = encoder->run_ns;

    for (const struct event *event = events; event < events + count; event++) {
        uint64_t delta_ns = event->run_ns - run_ns;
        uint64_t paused_ns = event->time_ns - summary.end_ns - delta_ns;
        if (paused_ns)
            put_op(encoder, &tail, OP_PAUSE, paused_ns);
        run_ns = event->run_ns;
        summary.end_ns = event->time_ns;

        uint32_t opens = event_opens(event->kind);
        uint32_t function = event->function & -opens;
        if (event->kind <= EVENT_ENTER && function <= UINT16_MAX - OP_ENTER)
            put_op(encoder, &tail, (OP_ENTER + function) & -opens, delta_ns);
        else
            put_rare(encoder, &tail, event, delta_ns);
        summary.call_count += event->kind == EVENT_ENTER;
        summary.function_limit = MAX(summary.function_limit, function + 1);
        stack[depth] = function;
        depth += 2 * (size_t)opens - 1;
        lowest = MIN(lowest, depth);
    }

    deltas->count = tail.delta - deltas->items;
    ops->count = deltas->count * sizeof(uint16_t);
    encoder->summary = summary;
    encoder->stack.count = depth;
    encoder->lowest_depth = lowest;
    encoder->run_ns = run_ns;
}

void encoder_add(struct encoder *encoder, const struct event *events, size_t count)
{
    enum { NEARLY_FULL_OPS = 128 };
    if (count && !encoder->started) {
        encoder->started = true;
        encoder->summary.start_ns = encoder->summary.end_ns = events->time_ns;
        encoder->run_ns = events->run_ns;
    }
    while (count) {
        size_t room = (LIMIT_CHUNK_OPS - encoder->streams[STREAM_DELTAS].count) / OPS_PER_EVENT;
        size_t part = MIN(count, room);
        add_to_chunk(encoder, events, part);
        events += part;
        count -= part;
        if (encoder->streams[STREAM_DELTAS].count > LIMIT_CHUNK_OPS - NEARLY_FULL_OPS)
            write_chunk(encoder);
    }
}

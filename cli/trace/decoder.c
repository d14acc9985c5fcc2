// A chunk stores its events by column, and must be readable without the chunks before it.
//
//     ops       enter 3 | enter 7 | return | unwind     16 bits each; most hold their function
//     deltas         12 |      40 |    255 |      9     a byte of nanoseconds each
//     operands                       1300        2      what did not fit, as varints
//     stack     the calls open at its start, but for `kept_depth` that an earlier chunk has
//
// Nothing in the file is trusted. A chunk that fails its checksum is skipped, and an op that cannot
// be true ends its chunk. Either marks the chunk as damaged, for trace_losses() to tell.
#include "trace/decoder.h"

#include <zstd.h>

void unpacker_fini(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->context);
    vec_fini(&unpacker->body);
}

void decoder_init(struct decoder *decoder, struct trace *trace, struct chunk_range range,
                  struct unpacker *unpacker)
{
    const struct trace_thread *thread = &trace->threads.items[range.thread];
    *decoder = (struct decoder){.trace = trace,
                                .unpacker = unpacker,
                                .part = trace_part_of(trace, thread),
                                .chunks = range.is_summary ? thread->summary_tree.items
                                                           : thread->chunks.items,
                                .range = range};
    decoder->next_leak =
        PARTITION_POINT(i, 0, trace->leaks.count, trace->leaks.items[i].thread < range.thread);
}

static void streams_fini(byte_vec (*streams)[STREAM_KIND_COUNT])
{
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        vec_fini(&(*streams)[kind]);
}

void decoder_fini(struct decoder *decoder)
{
    streams_fini(&decoder->streams);
    payloads_fini(&decoder->payloads);
}

static bool inflate(struct unpacker *unpacker, struct cursor packed, byte_vec *stream)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed.at, cursor_left(&packed));
    if (!unpacker->context)
        unpacker->context = checked(ZSTD_createDCtx());
    if (size > LIMIT_STREAM_BYTES || stream->count)
        return false;
    VEC_RESERVE(stream, size);
    stream->count = size;
    return ZSTD_decompressDCtx(unpacker->context, stream->items, size, packed.at,
                               cursor_left(&packed)) == size;
}

static bool inflate_all(struct unpacker *unpacker, int fd, const struct chunk *chunk,
                        byte_vec *streams)
{
    for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
        streams[kind].count = 0;
    bool intact = chunk_read(fd, &chunk->body, &unpacker->body);
    for (struct cursor body = cursor_over(&unpacker->body); intact && cursor_left(&body);) {
        uint64_t kind = cursor_varint(&body);
        struct cursor packed = cursor_block(&body);
        intact = !body.failed &&
                 (kind >= STREAM_KIND_COUNT || inflate(unpacker, packed, &streams[kind]));
    }
    return intact;
}

bool unpack_rows(struct unpacker *unpacker, int fd, struct chunk *chunk, byte_vec *rows)
{
    AUTO(streams_fini) byte_vec streams[STREAM_KIND_COUNT] = {[STREAM_VALUES] = *rows};
    *rows = (byte_vec){0};
    if (!inflate_all(unpacker, fd, chunk, streams)) {
        chunk->damaged = true;
        return false;
    }
    *rows = streams[STREAM_VALUES];
    streams[STREAM_VALUES] = (byte_vec){0};
    return true;
}

// Fills `streams`, or marks the chunk as damaged and returns false.
static bool unpack(struct decoder *decoder, struct chunk *chunk, byte_vec *streams)
{
    const struct chunk_info *info = &chunk->info;
    bool intact = inflate_all(decoder->unpacker, decoder->part.fd, chunk, streams) &&
                  streams[STREAM_DELTAS].count == info->op_count &&
                  streams[STREAM_OPS].count == info->op_count * sizeof(uint16_t) &&
                  streams[STREAM_STACK].count >= info->depth - info->kept_depth;
    if (!intact)
        chunk->damaged = true;
    return intact;
}

static bool follows(const struct chunk *chunk, const struct chunk *previous)
{
    return chunk->info.sequence == previous->info.sequence + 1 &&
           chunk->info.start_ns == previous->info.end_ns;
}

// Appends the first `count` functions of a stack stream, innermost first.
static void take_frames(const struct decoder *decoder, const byte_vec *stream, size_t count,
                        id_vec *frames)
{
    struct cursor cursor = cursor_over(stream);
    VEC_RESIZE(frames, frames->count + count);
    for (size_t i = 1; i <= count; i++) {
        uint64_t function = cursor_varint(&cursor);
        frames->items[frames->count - i] =
            function < decoder->chunk->info.function_limit ? function : 0;
    }
}

// Opens the calls that the current chunk starts in. The outer ones may be stored in earlier chunks;
// if those are lost, so are they.
static void carry_open_calls(struct decoder *decoder, event_vec *events)
{
    struct chunk *chunk = decoder->chunk;
    size_t missing = chunk->info.kept_depth;
    AUTO(vec_fini) id_vec frames = {0};
    take_frames(decoder, &decoder->streams[STREAM_STACK], chunk->info.depth - missing, &frames);

    AUTO(streams_fini) byte_vec streams[STREAM_KIND_COUNT] = {0};
    while (missing && chunk > decoder->chunks && follows(chunk, chunk - 1)) {
        chunk--;
        if (chunk->info.kept_depth >= missing)
            continue;
        if (chunk->info.depth < missing || !unpack(decoder, chunk, streams))
            break;
        take_frames(decoder, &streams[STREAM_STACK], missing - chunk->info.kept_depth, &frames);
        missing = chunk->info.kept_depth;
    }

    decoder->time_ns = decoder->chunk->info.start_ns;
    decoder->depth = frames.count;
    while (frames.count)
        VEC_PUSH(events, event_at(decoder->time_ns, decoder->run_ns, EVENT_CARRY,
                                  frames.items[--frames.count]));
}

static void cut_open_calls(struct decoder *decoder, event_vec *events)
{
    for (; decoder->depth; decoder->depth--)
        VEC_PUSH(events, event_at(decoder->time_ns, decoder->run_ns, EVENT_CUT, 0));
    decoder->chunk = NULL;
}

static void load_next(struct decoder *decoder, event_vec *events)
{
    struct chunk *chunk = &decoder->chunks[decoder->range.first++];
    progress_add(decoder->unpacker->progress, 1);
    bool intact = unpack(decoder, chunk, decoder->streams);
    bool continues = intact && decoder->chunk && follows(chunk, decoder->chunk);
    if (!continues)
        cut_open_calls(decoder, events);
    if (!intact)
        return;
    decoder->chunk = chunk;
    decoder->op_index = 0;
    decoder->operands = cursor_over(&decoder->streams[STREAM_OPERANDS]);
    decoder->counts = cursor_over(&decoder->streams[STREAM_COUNTS]);
    decoder->values = cursor_over(&decoder->streams[STREAM_VALUES]);
    if (!continues)
        carry_open_calls(decoder, events);
}

// Reads the operands of an op other than a plain call or return. False if it makes no event.
static bool decode_rare(struct cursor *operands, unsigned op, struct event *event)
{
    static const uint8_t kinds[] = {
        [OP_UNWIND] = EVENT_UNWIND, [OP_UNFINISHED] = EVENT_UNFINISHED,
        [OP_RESUME] = EVENT_RESUME, [OP_ENTER_FAR] = EVENT_ENTER,
        [OP_CUT] = EVENT_CUT,       [OP_CARRY] = EVENT_CARRY,
    };
    if (op >= COUNT_OF(kinds) || !kinds[op])
        return false;
    event->kind = kinds[op];
    uint64_t function = event_opens(event->kind) ? cursor_varint(operands) : 0;
    event->function = MIN(function, UINT32_MAX);
    if (op == OP_UNWIND || op == OP_RESUME)
        event->stack_id = cursor_varint(operands);
    return true;
}

// Makes `event`, which has its times, the mark for an op. False if there is none.
static bool decode_mark(struct decoder *decoder, unsigned op, uint64_t delta_ns,
                        struct event *event)
{
    unsigned kind = op == OP_BLOCKED ? EVENT_BLOCKED : EVENT_PREEMPTED;
    uint64_t amount = delta_ns;
    if (op == OP_COUNT) {
        uint64_t counter = cursor_varint(&decoder->counts);
        uint64_t growth = cursor_varint(&decoder->counts);
        if (counter >= decoder->trace->counter_count)
            return false;
        kind = EVENT_COUNTER + counter;
        amount = decoder->counter_values[counter] =
            counter_value_add(decoder->counter_values[counter], growth ? growth : COUNTER_LOST);
    } else if ((op != OP_BLOCKED && op != OP_PREEMPTED) || !trace_has(decoder->trace, HAS_STATES)) {
        return false;
    }
    *event = event_mark(event->time_ns, event->run_ns, kind, amount);
    return true;
}

// `event` is the last one of this batch, or NULL.
static void decode_values(struct decoder *decoder, struct event *event)
{
    struct cursor block = cursor_block(&decoder->values);
    if (!event || !event_may_have_values(event->kind) || event->payload ||
        !(decoder->trace->parameters.count || decoder->range.is_summary ||
          trace_has(decoder->trace, HAS_WAITS)))
        return;
    event->payload = payloads_add(&decoder->payloads);
    if (event->payload)
        bytes_append(&payloads_at(&decoder->payloads, event->payload)->bytes, block.at,
                     cursor_left(&block));
}

static void keep_pause(pause_vec *pauses, uint64_t end_ns, uint64_t length_ns)
{
    if (pauses && pauses->count < MOST_PAUSES)
        VEC_PUSH(pauses, {end_ns - length_ns, end_ns});
}

// Calls and returns take the same path, because a branch between them cannot be predicted.
// Returns false at an op that cannot be true.
static bool decode_batch(struct decoder *decoder, event_vec *events)
{
    const struct chunk_info info = decoder->chunk->info;
    const uint16_t *ops = (const uint16_t *)decoder->streams[STREAM_OPS].items;
    const uint8_t *deltas = decoder->streams[STREAM_DELTAS].items;
    size_t end = MIN(decoder->op_index + DECODER_BATCH_OPS, info.op_count);
    end += end < info.op_count && ops[end] == OP_VALUES;
    struct event *next = VEC_RESERVE(events, end - decoder->op_index) + events->count;
    uint64_t time_ns = decoder->time_ns;
    uint64_t run_ns = decoder->run_ns;
    size_t depth = decoder->depth;

    size_t i = decoder->op_index;
    for (; i < end; i++) {
        unsigned op = ops[i];
        uint64_t delta_ns = deltas[i];
        if (delta_ns == DELTA_ESCAPE)
            delta_ns += cursor_varint(&decoder->operands);
        if (delta_ns > info.end_ns - time_ns)
            break;
        time_ns += delta_ns;
        run_ns += delta_ns;
        uint32_t opens = op != OP_RETURN;
        // Not event_at(), whose result gcc builds on the stack, at thrice the cost.
        *next = (struct event){.time_ns = time_ns,
                               .run_ns = run_ns,
                               .function = (op - OP_ENTER) & -opens,
                               .kind = opens};
        if (__builtin_expect(op - 1 < OP_ENTER - 1, 0)) {
            run_ns -= op == OP_PAUSE ? delta_ns : 0;
            if (op == OP_PAUSE && delta_ns >= LONG_PAUSE_NS)
                keep_pause(decoder->pauses, time_ns, delta_ns);
            else if (op == OP_VALUES)
                decode_values(decoder, next > events->items ? next - 1 : NULL);
            else if (op >= OP_COUNT)
                next += decode_mark(decoder, op, delta_ns, next);
            if (!decode_rare(&decoder->operands, op, next))
                continue;
            opens = event_opens(next->kind);
        }
        if (next->function >= info.function_limit)
            break;
        if (!(depth | opens)) // Its call began in a chunk that is lost.
            continue;
        depth += 2 * (size_t)opens - 1;
        next++;
    }

    events->count = next - events->items;
    decoder->op_index = i;
    decoder->time_ns = time_ns;
    decoder->run_ns = run_ns;
    decoder->depth = depth;
    return i == end && !decoder->operands.failed && !decoder->counts.failed && depth <= LIMIT_DEPTH;
}

// A leak is known only at the end of a run, so its counter value is put among the events here.
static void add_leaks(struct decoder *decoder, event_vec *events, struct event previous)
{
    const struct trace *trace = decoder->trace;
    size_t counter = 0;
    while (counter < trace->counter_count && trace->counters[counter].kind != COUNTER_LEAK)
        counter++;
    AUTO(vec_fini) event_vec plain = *events;
    *events = (event_vec){0};
    VEC_EACH(event, &plain) {
        for (const struct leak_record *leak = trace->leaks.items + decoder->next_leak;
             counter < trace->counter_count && leak < trace->leaks.items + trace->leaks.count &&
             leak->thread == decoder->range.thread && leak->time_ns < event->time_ns;
             leak++, decoder->next_leak++) {
            decoder->counter_values[counter] =
                counter_value_add(decoder->counter_values[counter], leak->size_bytes);
            VEC_PUSH(events, event_mark(previous.time_ns, previous.run_ns, EVENT_COUNTER + counter,
                                        decoder->counter_values[counter]));
        }
        VEC_PUSH(events, previous = *event);
    }
    VEC_RESERVE(events, 1);
}

// Goes on to `time_ns`, or to the trace's end if that is earlier. Gives the time that has passed.
static uint64_t pass_time(struct decoder *decoder, uint64_t time_ns)
{
    time_ns = MIN(time_ns, decoder->part.open_until_ns);
    uint64_t passed_ns = time_ns - MIN(decoder->time_ns, time_ns);
    decoder->run_ns += passed_ns;
    decoder->time_ns += passed_ns;
    return passed_ns;
}

// A wait that was under way at a checkpoint has its place. The others are known only by their sum.
static void add_off_cpu(struct decoder *decoder, const off_cpu_vec *records, event_vec *events)
{
    const uint64_t after_ns = decoder->time_ns;
    uint64_t told_ns[2] = {0};
    VEC_EACH(record, records) {
        if (record->after_ns != after_ns)
            continue;
        pass_time(decoder, record->time_ns);
        for (size_t i = 0; i < COUNT_OF(told_ns); i++) {
            size_t counter = decoder->trace->first_state + 1 + i;
            uint64_t *value = &decoder->counter_values[counter];
            uint64_t growth = record->waited_ns[i] - MIN(told_ns[i], record->waited_ns[i]);
            told_ns[i] += growth;
            *value = counter_value_add(*value, growth);
            VEC_PUSH(events, event_mark(decoder->time_ns, decoder->run_ns, EVENT_COUNTER + counter,
                                        *value));
        }
        size_t kind = record->state - 1;
        uint64_t until_ns = record == &VEC_LAST(records) ? UINT64_MAX : record->until_ns;
        uint64_t length_ns = kind < COUNT_OF(told_ns) ? pass_time(decoder, until_ns) : 0;
        if (!length_ns)
            continue;
        told_ns[kind] += length_ns;
        VEC_PUSH(events,
                 event_mark(decoder->time_ns, decoder->run_ns, EVENT_BLOCKED + kind, length_ns));
    }
}

// An idle thread's calls go on, though it has no events to say so.
static void wait_for_end(struct decoder *decoder, event_vec *events)
{
    const struct trace_thread *thread = &decoder->trace->threads.items[decoder->range.thread];
    if (decoder->range.is_summary || decoder->range.end < thread->chunks.count ||
        decoder->part.open_until_ns <= decoder->time_ns)
        return;
    if (decoder->depth && trace_has(decoder->trace, HAS_STATES))
        add_off_cpu(decoder, &thread->off_cpu, events);
    pass_time(decoder, UINT64_MAX);
}

bool decoder_read(struct decoder *decoder, event_vec *events)
{
    struct event previous = {decoder->time_ns, .run_ns = decoder->run_ns};
    events->count = 0;
    if (decoder->chunk && decoder->op_index < decoder->chunk->info.op_count) {
        if (!decode_batch(decoder, events)) {
            decoder->chunk->damaged = true;
            cut_open_calls(decoder, events);
        }
    } else if (decoder->range.first < decoder->range.end) {
        load_next(decoder, events);
    } else {
        wait_for_end(decoder, events);
        cut_open_calls(decoder, events);
        return events->count > 0;
    }
    for (size_t i = 0; decoder->part.functions.count && i < events->count; i++)
        if (!event_is_mark(events->items[i].kind))
            events->items[i].function = decoder->part.functions.items[events->items[i].function];
    for (size_t i = 0; decoder->trace->hides_callsites && i < events->count; i++)
        if (!event_is_mark(events->items[i].kind))
            events->items[i].function =
                trace_plain_function(decoder->trace, events->items[i].function);
    if (decoder->trace->leaks.count && !decoder->range.is_summary)
        add_leaks(decoder, events, previous);
    return true;
}

// Perfetto's protobuf: one sequence of track events, with interned names.
#include "analysis/heap_series.h"
#include "base/text.h"
#include "views/export/export.h"
#include "views/export/protobuf.h"

// Field numbers and constants from Perfetto's schema, a message a line.
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { INTERNED_EVENT_NAME = 2, INTERNED_ANNOTATION_NAME = 3 };
enum { NAME_IID = 1, NAME_TEXT = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8
};
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { COUNTER_UNIT = 3 };
enum { UNIT_NANOSECONDS = 1, UNIT_COUNT = 2, UNIT_BYTES = 3 };
enum {
    FIELD_ANNOTATION = 4,
    FIELD_TYPE = 9,
    FIELD_NAME_IID = 10,
    FIELD_TRACK = 11,
    FIELD_NAME = 23,
    FIELD_COUNTER_VALUE = 30,
    FIELD_COUNTER_REAL = 44,
    FIELD_FLOW = 47,
    FIELD_ENDING_FLOW = 48
};
enum { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };
enum { ANNOTATION_NAME_IID = 1, ANNOTATION_NUMBER = 3, ANNOTATION_TEXT = 6 };

// Our own numbering. A thread's track is followed by its process's, and then its metrics'.
enum { NOTES_TRACK = 1, TRACKS_A_THREAD = 2 + LIMIT_COUNTERS };
enum { IID_BLOCKED = 1, IID_PREEMPTED, IID_FIRST_FUNCTION };
enum { IID_REMARK = 1, IID_ARGUMENTS, IID_RESULT, IID_WAKER, IID_FIRST_METRIC };

struct perfetto {
    byte_vec bytes; // The packet that is being made.
    size_t packet;
    size_t body;
    heap_series_vec heap;
};

static uint64_t thread_track(uint32_t thread)
{
    return NOTES_TRACK + 1 + (uint64_t)thread * TRACKS_A_THREAD;
}

// For the numbers of one name from ftrace_value().
static uint64_t value_track(uint32_t function)
{
    return thread_track(LIMIT_ID + 1) + function;
}

// `time_ns` is NULL for a packet that has no time.
static byte_vec *open_packet(struct slicing *slicing, unsigned field, unsigned flags,
                             const uint64_t *time_ns)
{
    struct perfetto *perfetto = slicing->context;
    byte_vec *bytes = &perfetto->bytes;
    bytes->count = 0;
    perfetto->packet = proto_open(bytes, TRACE_PACKET);
    if (time_ns)
        proto_number(bytes, PACKET_TIMESTAMP, *time_ns);
    proto_number(bytes, PACKET_SEQUENCE, 1);
    if (flags)
        proto_number(bytes, PACKET_FLAGS, flags);
    perfetto->body = proto_open(bytes, field);
    return bytes;
}

static void close_packet(struct slicing *slicing)
{
    struct perfetto *perfetto = slicing->context;
    proto_close(&perfetto->bytes, perfetto->body);
    proto_close(&perfetto->bytes, perfetto->packet);
    out_bytes(slicing->out, perfetto->bytes.items, perfetto->bytes.count);
}

static byte_vec *open_event(struct slicing *slicing, unsigned type, uint64_t track,
                            uint64_t time_ns)
{
    byte_vec *bytes = open_packet(slicing, PACKET_EVENT, FLAG_NEEDS_STATE, &time_ns);
    proto_number(bytes, FIELD_TYPE, type);
    proto_number(bytes, FIELD_TRACK, track);
    return bytes;
}

static byte_vec *open_track(struct slicing *slicing, uint64_t uuid)
{
    byte_vec *bytes = open_packet(slicing, PACKET_TRACK, 0, NULL);
    proto_number(bytes, TRACK_UUID, uuid);
    return bytes;
}

static void intern(byte_vec *bytes, unsigned field, uint64_t iid, const char *name)
{
    size_t start = proto_open(bytes, field);
    proto_number(bytes, NAME_IID, iid);
    proto_string(bytes, NAME_TEXT, name);
    proto_close(bytes, start);
}

static void put_printable(byte_vec *bytes, unsigned field, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    proto_string(bytes, field, printable);
}

static void describe_process(struct slicing *slicing, uint64_t id)
{
    const struct process_record *process = &slicing->query->trace->processes.items[id];
    byte_vec *bytes = open_track(slicing, thread_track(id) + 1);
    size_t start = proto_open(bytes, TRACK_PROCESS);
    proto_number(bytes, PROCESS_PID, process->pid);
    put_printable(bytes, PROCESS_NAME, process->command);
    proto_close(bytes, start);
    close_packet(slicing);
}

static void describe_thread(struct slicing *slicing, uint32_t id)
{
    const struct query *query = slicing->query;
    const struct thread_record *thread = query_thread(query, id);
    describe_process(slicing, thread->process);
    byte_vec *bytes = open_track(slicing, thread_track(id));
    size_t start = proto_open(bytes, TRACK_THREAD);
    proto_number(bytes, THREAD_PID, query->trace->processes.items[thread->process].pid);
    proto_number(bytes, THREAD_TID, thread->tid);
    put_printable(bytes, THREAD_NAME, thread->name);
    proto_close(bytes, start);
    close_packet(slicing);
}

static void describe_counter(struct slicing *slicing, uint64_t track, uint64_t parent,
                             const char *name, enum counter_unit unit)
{
    static const uint8_t units[] = {
        [IN_EVENTS] = UNIT_COUNT, [IN_NANOSECONDS] = UNIT_NANOSECONDS, [IN_BYTES] = UNIT_BYTES};
    byte_vec *bytes = open_track(slicing, track);
    proto_number(bytes, TRACK_PARENT, parent);
    proto_string(bytes, TRACK_NAME, name);
    size_t start = proto_open(bytes, TRACK_COUNTER);
    proto_number(bytes, COUNTER_UNIT, units[unit]);
    proto_close(bytes, start);
    close_packet(slicing);
}

static void write_heap(struct slicing *slicing, const struct heap_series *series)
{
    uint64_t track = value_track(LIMIT_ID + 1) + series->process;
    describe_process(slicing, series->process);
    describe_counter(slicing, track, thread_track(series->process) + 1, "heap", IN_BYTES);
    VEC_EACH(point, &series->points) {
        proto_number(open_event(slicing, TYPE_COUNTER, track,
                                point->time_ns - slicing->query->trace->first_ns),
                     FIELD_COUNTER_VALUE, point->bytes);
        close_packet(slicing);
    }
}

static void begin(struct slicing *slicing)
{
    const struct query *query = slicing->query;
    byte_vec *bytes = open_packet(slicing, PACKET_INTERNED, FLAG_STATE_CLEARED, NULL);
    intern(bytes, INTERNED_EVENT_NAME, IID_BLOCKED, wait_name(EVENT_BLOCKED));
    intern(bytes, INTERNED_EVENT_NAME, IID_PREEMPTED, wait_name(EVENT_PREEMPTED));
    for (size_t id = 0; id < query->functions.count; id++)
        if (slicing->numbers[id])
            intern(bytes, INTERNED_EVENT_NAME, IID_FIRST_FUNCTION + id, query->names[id].label);
    intern(bytes, INTERNED_ANNOTATION_NAME, IID_REMARK, "remark");
    intern(bytes, INTERNED_ANNOTATION_NAME, IID_WAKER, "waker");
    for (size_t i = 0; i < COUNT_OF(slice_value_keys); i++)
        intern(bytes, INTERNED_ANNOTATION_NAME, IID_ARGUMENTS + i, slice_value_keys[i]);
    for (size_t i = 0; i < query->metrics.count; i++)
        intern(bytes, INTERNED_ANNOTATION_NAME, IID_FIRST_METRIC + i,
               query->metrics.items[i].keys[OF_TOTAL]);
    close_packet(slicing);
    VEC_EACH(series, &((struct perfetto *)slicing->context)->heap)
        write_heap(slicing, series);
    // A waker may have no calls.
    for (size_t id = 1; trace_has(query->trace, HAS_WAITS) && id < query->trace->threads.count;
         id++)
        if (query->threads[id])
            describe_thread(slicing, id);
    for (size_t id = 0; id < query->functions.count; id++) {
        if (!slicing->numbers[id] || !function_is_number(&query->functions.items[id]))
            continue;
        bytes = open_track(slicing, value_track(id));
        proto_string(bytes, TRACK_NAME, query->names[id].label);
        proto_close(bytes, proto_open(bytes, TRACK_COUNTER));
        close_packet(slicing);
    }
}

static void describe_metric(struct slicing *slicing, size_t index)
{
    const struct metric *metric = &slicing->query->metrics.items[index];
    describe_counter(slicing, thread_track(slicing->thread) + 2 + index,
                     thread_track(slicing->thread), metric->name, metric->unit);
}

static void begin_thread(struct slicing *slicing)
{
    const struct query *query = slicing->query;
    describe_thread(slicing, slicing->thread);
    for (size_t i = 0; i < query->metrics.count; i++)
        if (i != query->metrics.first_state)
            describe_metric(slicing, i);
}

// Perfetto would drop a slice that is too deep, and then let its end close another.
static void open_slice(struct slicing *slicing, const struct slice *slice)
{
    if (slice->depth >= PERFETTO_DEPTH || slice_is_instant(slicing->query, slice))
        return;

    byte_vec *bytes =
        open_event(slicing, TYPE_BEGIN, thread_track(slicing->thread), slice->start_ns);
    proto_number(bytes, FIELD_NAME_IID,
                 event_is_mark(slice->opened) ? IID_BLOCKED + slice->opened - EVENT_BLOCKED
                                              : IID_FIRST_FUNCTION + slice->function);
    close_packet(slicing);
}

// Gives the text if there is one, or else the number.
static void annotate(byte_vec *bytes, uint64_t iid, const char *text, uint64_t number)
{
    size_t start = proto_open(bytes, FIELD_ANNOTATION);
    proto_number(bytes, ANNOTATION_NAME_IID, iid);
    if (text)
        proto_string(bytes, ANNOTATION_TEXT, text);
    else
        proto_number(bytes, ANNOTATION_NUMBER, number);
    proto_close(bytes, start);
}

static void write_end(struct slicing *slicing, const struct slice *slice)
{
    if (slice->waker) {
        byte_vec *wake =
            open_event(slicing, TYPE_INSTANT, thread_track(slice->waker), slice->wake_ns);
        proto_string(wake, FIELD_NAME, "[wake]");
        proto_fixed(wake, FIELD_FLOW, slice->id);
        close_packet(slicing);
    }
    bool is_instant = slice_is_instant(slicing->query, slice);
    byte_vec *bytes = open_event(slicing, is_instant ? TYPE_INSTANT : TYPE_END,
                                 thread_track(slicing->thread), slice->end_ns);
    if (is_instant)
        proto_number(bytes, FIELD_NAME_IID, IID_FIRST_FUNCTION + slice->function);
    if (slice->waker)
        proto_fixed(bytes, FIELD_ENDING_FLOW, slice->id);
    if (slice->cause)
        annotate(bytes, IID_WAKER, slice->cause, 0);
    if (slice->deltas && slice_remark(slice))
        annotate(bytes, IID_REMARK, slice_remark(slice), 0);
    for (size_t i = 0; i < COUNT_OF(slice->values); i++)
        if (slice->values[i])
            annotate(bytes, IID_ARGUMENTS + i, slice->values[i], 0);
    for (size_t i = 0; slice->deltas && i < slicing->query->metrics.count; i++)
        if (counter_deltas_count(slice->deltas, i, OF_TOTAL) != COUNT_UNKNOWN)
            annotate(bytes, IID_FIRST_METRIC + i, NULL,
                     counter_deltas_count(slice->deltas, i, OF_TOTAL));
    close_packet(slicing);
}

static void close_slice(struct slicing *slicing, const struct slice *slice)
{
    if (slice->depth < PERFETTO_DEPTH)
        write_end(slicing, slice);
    if (slice->values[0] && slice_is_number(slicing->query, slice)) {
        proto_double(open_event(slicing, TYPE_COUNTER, value_track(slice->function), slice->end_ns),
                     FIELD_COUNTER_REAL, strtod(slice->values[0], NULL));
        close_packet(slicing);
    }
}

static void write_count(struct slicing *slicing, size_t metric, uint64_t time_ns, uint64_t count)
{
    uint64_t track = thread_track(slicing->thread) + 2 + metric;
    proto_number(open_event(slicing, TYPE_COUNTER, track, time_ns), FIELD_COUNTER_VALUE, count);
    close_packet(slicing);
}

static void end(struct slicing *slicing)
{
    AUTO(strings_fini) string_vec notes = query_notes(slicing->query);
    if (notes.count) {
        proto_string(open_track(slicing, NOTES_TRACK), TRACK_NAME, "ftrace-c notes");
        close_packet(slicing);
    }
    VEC_EACH(note, &notes) {
        put_printable(open_event(slicing, TYPE_INSTANT, NOTES_TRACK, 0), FIELD_NAME, *note);
        close_packet(slicing);
    }
}

struct error *perfetto_export(struct query *query, const struct export_options *options,
                              struct out *out)
{
    static const struct slice_format format = {
        .has_waits = true,
        .has_heap = true,
        .lists_names = true,
        .too_deep = "folded into the last of them",
        .begin = begin,
        .begin_thread = begin_thread,
        .open = open_slice,
        .close = close_slice,
        .count = write_count,
        .end = end,
    };
    struct perfetto perfetto = {.heap = heap_series_collect(query, options->slices.max_size_bytes)};
    struct error *error = slices_write(query, &format, &perfetto, options->slices, out);
    vec_fini(&perfetto.bytes);
    heap_series_fini(&perfetto.heap);
    return error;
}

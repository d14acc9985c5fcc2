// The tables of single calls, which take memory for one batch only.
#include "library/values.h"
#include "query/timeline.h"
#include "query/waits.h"

enum { BATCH_ROWS = 1 << 15 };

// Their first columns, in the order of the lists below.
enum {
    AT_FUNCTION,
    AT_PID,
    AT_TID,
    AT_DEPTH,
    AT_TIME,
    AT_DURATION,
    AT_REMARK,
    AT_VALUES,
    AT_RESULT
};

struct stream {
    uint32_t *function_cells; // By function.
    uint64_t remark_cells[EVENT_COUNTER];
    struct timeline *timeline;

    struct unpacker unpacker;
    struct walker walker;
    bool is_walking;
    size_t next_range;
    count_vec ids; // Of the walker's open calls.
    uint64_t last_id;
};

static void stream_free(void *opaque)
{
    struct stream *stream = opaque;
    timeline_drop(&stream->timeline);
    if (stream->is_walking)
        walker_fini(&stream->walker);
    unpacker_fini(&stream->unpacker);
    vec_fini(&stream->ids);
    free(stream->function_cells);
    free(stream);
}

// Every text is known from the start, so all batches have the same ones.
static struct stream *open_stream(struct ftrace_table *table)
{
    const struct query *query = table->query;
    struct stream *stream = table->state = NEW(struct stream);
    struct batch_column *columns = table->columns.items;
    stream->function_cells = NEW_ARRAY(uint32_t, query->functions.count);
    for (size_t id = 0; id < query->functions.count; id++)
        stream->function_cells[id] =
            intern_add(&columns[AT_FUNCTION].texts, name_field(&query->names[id]));
    for (enum event_kind kind = 0; kind < EVENT_BLOCKED; kind++)
        stream->remark_cells[kind] = event_remark(kind)
                                         ? intern_add(&columns[AT_REMARK].texts, event_remark(kind))
                                         : FTRACE_UNKNOWN;
    return stream;
}

static uint64_t pid_of(const struct query *query, uint32_t thread)
{
    return query->trace->processes.items[query_thread(query, thread)->process].pid;
}

// Room for it has been reserved.
static inline void put_cell(struct batch_column *column, uint64_t cell)
{
    column->cells.items[column->cells.count++] = cell;
}

static void reserve_rows(struct ftrace_table *table, size_t count)
{
    VEC_EACH(column, &table->columns)
        VEC_RESERVE(&column->cells, count);
}

// ---- "calls": each one when it ends, thread after thread

static struct error *open_calls(struct ftrace_table *table)
{
    table_add_columns(
        table, "function:text pid:small tid:small depth:small start_ns duration_ns remark:text "
               "arguments:values result:values self_ns id parent_id");
    table_add_metric_columns(table, OF_SELF);
    if (trace_has(table->trace, HAS_WAITS))
        table_add_columns(table, "waker_tid:small");
    open_stream(table);
    return NULL;
}

static uint64_t add_payload(struct batch_column *column, const struct walker *walker,
                            uint32_t function, bool of_result, uint32_t payload)
{
    return payload ? values_add(column, walker->query, function, of_result,
                                &payloads_at(&walker->decoder.payloads, payload)->bytes)
                   : 0;
}

static uint64_t waker_of(const struct walker *walker, uint32_t function, const struct event *event)
{
    const struct query *query = walker->query;
    uint64_t thread =
        event_values(event) && query->functions.items[function].is_followed
            ? waits_read_result(query,
                                &payloads_at(&walker->decoder.payloads, event->payload)->bytes)
                  .waker
            : 0;
    return thread ? query_thread(query, thread)->tid : FTRACE_UNKNOWN;
}

static void add_call(struct ftrace_table *table, struct stream *stream, const struct event *event)
{
    const struct query *query = table->query;
    struct walker *walker = &stream->walker;
    const struct call *call = walker_close(walker, event);
    uint32_t thread = walker->decoder.range.thread;
    struct batch_column *column = table->columns.items;
    put_cell(column++, stream->function_cells[call->function]);
    put_cell(column++, pid_of(query, thread));
    put_cell(column++, query_thread(query, thread)->tid);
    put_cell(column++, walker_depth(walker));
    put_cell(column++, call->start_ns - query->trace->first_ns);
    put_cell(column++, query_call_ns(query, call->function, call->total_ns));
    put_cell(column++,
             stream->remark_cells[call->opened == EVENT_ENTER ? event->kind : call->opened]);
    put_cell(column, add_payload(column, walker, call->function, false, call->payload));
    column++;
    put_cell(column, add_payload(column, walker, call->function, true, event_values(event)));
    column++;
    put_cell(column++, query_call_ns(query, call->function, call_self_ns(call)));
    put_cell(column++, stream->ids.items[--stream->ids.count]);
    put_cell(column++, stream->ids.count ? VEC_LAST(&stream->ids) : FTRACE_UNKNOWN);
    uint64_t unknown = query_is_untimed(query, call->function) ? FTRACE_UNKNOWN : 0;
    for (size_t i = 0; i < 2 * query->metrics.count; i++)
        put_cell(column++, counter_deltas_count(&walker->deltas, i / 2, i % 2) | unknown);
    if (column < table->columns.items + table->columns.count)
        put_cell(column, waker_of(walker, call->function, event));
}

// NULL once every thread has been read.
static const event_vec *next_events(struct stream *stream, const struct query *query)
{
    for (;;) {
        const event_vec *events = stream->is_walking ? walker_read(&stream->walker) : NULL;
        if (events || stream->next_range == query->ranges.count)
            return events;
        if (stream->is_walking)
            walker_fini(&stream->walker);
        stream->is_walking = true;
        walker_init(&stream->walker, query, query->ranges.items[stream->next_range++],
                    &stream->unpacker);
    }
}

static void read_calls(struct ftrace_table *table)
{
    struct stream *stream = table->state;
    for (const event_vec *events; table->columns.items->cells.count < BATCH_ROWS &&
                                  (events = next_events(stream, table->query));) {
        reserve_rows(table, events->count);
        VEC_EACH(event, events) {
            if (!event_opens(event->kind)) {
                add_call(table, stream, event);
                continue;
            }
            walker_open(&stream->walker, event);
            VEC_PUSH(&stream->ids, ++stream->last_id);
        }
    }
}

// ---- "events": entries, exits and what happens between them, of all threads in time order

enum event_row_kind { ROW_ENTRY, ROW_EXIT, ROW_EVENT, ROW_BLOCKED, ROW_PREEMPTED };
enum { AT_KIND = AT_RESULT };

static struct error *open_events(struct ftrace_table *table)
{
    table_add_columns(
        table, "function:text pid:small tid:small depth:small time_ns duration_ns remark:text "
               "values:values kind:text");
    table_add_metric_columns(table, OF_TOTAL);
    const char *kinds[] = {"entry", "exit", "event", event_remark(EVENT_BLOCKED),
                           event_remark(EVENT_PREEMPTED)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        intern_add(&table->columns.items[AT_KIND].texts, kinds[i]);
    struct stream *stream = open_stream(table);
    stream->timeline = timeline_new(table->query, false, NULL);
    return NULL;
}

static void add_step(struct ftrace_table *table, const struct stream *stream,
                     const struct step *step, enum event_row_kind kind)
{
    const struct query *query = table->query;
    bool is_wait = kind >= ROW_BLOCKED;
    struct batch_column *column = table->columns.items;
    put_cell(column++, is_wait ? FTRACE_UNKNOWN : stream->function_cells[step->function]);
    put_cell(column++, pid_of(query, step->thread));
    put_cell(column++, query_thread(query, step->thread)->tid);
    put_cell(column++, step->depth);
    put_cell(column++, step->time_ns - MIN(query->trace->first_ns, step->time_ns));
    put_cell(column++, is_wait            ? step->total_ns
                       : kind == ROW_EXIT ? query_call_ns(query, step->function, step->total_ns)
                                          : FTRACE_UNKNOWN);
    put_cell(column++, is_wait ? FTRACE_UNKNOWN : stream->remark_cells[step->kind]);
    put_cell(column, step->texts ? values_add(column, query, step->function, kind == ROW_EXIT,
                                              &step->texts->bytes)
                                 : 0);
    column++;
    put_cell(column++, kind);
    for (size_t i = 0; i < query->metrics.count; i++)
        put_cell(column++, step->counts ? step->counts[i] : FTRACE_UNKNOWN);
}

static void read_events(struct ftrace_table *table)
{
    struct stream *stream = table->state;
    reserve_rows(table, BATCH_ROWS);
    for (const struct step *step; table->columns.items->cells.count < BATCH_ROWS &&
                                  (step = timeline_next(stream->timeline));) {
        bool is_moment = function_is_event(&table->query->functions.items[step->function]);
        if (event_is_mark(step->kind))
            add_step(table, stream, step, ROW_BLOCKED + step->kind - EVENT_BLOCKED);
        else if (event_opens(step->kind))
            add_step(table, stream, step, is_moment ? ROW_EVENT : ROW_ENTRY);
        else if (!is_moment)
            add_step(table, stream, step, ROW_EXIT);
    }
}

const struct table_source calls_source = {"calls", .is_of_calls = true, .open = open_calls,
                                          .read = read_calls, .close = stream_free};
const struct table_source events_source = {"events", .is_of_calls = true, .open = open_events,
                                           .read = read_events, .close = stream_free};

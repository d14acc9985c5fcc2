// The one walker: decodes a range, clips and filters it, and pairs its events into calls.
//
//     WALK_EACH(event, walker)
//         use(event_opens(event->kind) ? walker_open(walker, event) : walker_close(walker, event));
#pragma once

#include "query/counter_deltas.h"
#include "query/query.h"
#include "query/step.h"
#include "query/time_range.h"

// A call, or the stretch of it that lies between two events.
struct call {
    uint64_t start_ns;
    uint64_t start_run_ns;
    uint64_t callees_ns;
    uint64_t total_ns; // Once it is closed.
    uint32_t function;
    uint32_t opened : 8;   // An enum event_kind.
    uint32_t payload : 24; // The handle of its arguments, or 0.
    uint32_t row;          // These two are for the caller to use.
    uint32_t node;
};

static inline uint64_t call_self_ns(const struct call *call)
{
    return call->total_ns - call->callees_ns;
}

struct walker {
    const struct query *query;
    struct decoder decoder;
    struct copies_due copies;
    size_t outcome_count;
    struct toggle_filter toggle_filter;
    struct time_range clip;
    struct filter filter;
    struct counter_deltas deltas; // Has the counts of the call that closed last.
    event_vec events[2];
    VEC(struct call) calls; // The first stands for the thread, so every call has a caller at -1.
};

void walker_init(struct walker *walker, const struct query *query, struct chunk_range range,
                 struct unpacker *unpacker);
void walker_fini(struct walker *walker);

// Starts a walker where another stands, which must be between chunks.
void walker_copy(struct walker *walker, const struct walker *from);

// The next events, perhaps none; NULL at the end. Pass each to walker_open() or walker_close().
const event_vec *walker_read(struct walker *walker);

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define WALK_EACH(item, walker)                                                                    \
    for (const event_vec *batch_; (batch_ = walker_read(walker));)                                 \
        for (const struct event *item = batch_->items, *end_ = item + batch_->count; item < end_;  \
             item++)
// NOLINTEND(bugprone-macro-parentheses)

static inline size_t walker_depth(const struct walker *walker)
{
    return walker->calls.count - 1;
}

// Both results are valid until the next walker_open() or walker_read().
static inline struct call *walker_open(struct walker *walker, const struct event *event)
{
    struct call *call = &walker->calls.items[walker->calls.count++];
    *call = (struct call){
        .start_ns = event->time_ns,
        .start_run_ns = event->run_ns,
        .function = event->function,
        .opened = event->kind,
        .payload = event->kind == EVENT_RESUME ? 0 : event->payload,
    };
    if (__builtin_expect(walker->deltas.width, 0))
        counter_deltas_open(&walker->deltas, event);
    return call;
}

static inline struct call *walker_close(struct walker *walker, const struct event *event)
{
    struct call *call = &walker->calls.items[--walker->calls.count];
    call->total_ns = event->run_ns - call->start_run_ns;
    call[-1].callees_ns += call->total_ns;
    if (__builtin_expect(walker->deltas.width, 0))
        counter_deltas_close(&walker->deltas, event, call->function, call->total_ns);
    return call;
}

// How many calls one stands for: none if it only goes on, and in a summary any number.
static inline uint64_t walker_calls(const struct walker *walker, const struct call *call)
{
    if (__builtin_expect(!walker->decoder.range.is_summary, 1) || !call->payload ||
        call->opened != EVENT_ENTER)
        return call->opened == EVENT_ENTER;
    struct cursor cursor =
        cursor_over(&payloads_at(&walker->decoder.payloads, call->payload)->bytes);
    return cursor_varint(&cursor);
}

// A call's arguments, and the result in the event that closes it, as new strings; or NULL.
char *walker_arguments(const struct walker *walker, const struct call *call);
char *walker_result(const struct walker *walker, const struct call *call,
                    const struct event *event);

// What ended a followed call. The caller frees its text.
struct cause walker_cause(const struct walker *walker, const struct call *call,
                          const struct event *event);
// The callers that a backtrace trigger has noted, innermost first; or NULL.
const id_vec *walker_callers(const struct walker *walker, const struct call *call);
